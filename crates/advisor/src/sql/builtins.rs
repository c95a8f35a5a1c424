//! The words that may stand before a bracket. Whatever is not listed is refused, so a function
//! that a later server adds is refused too.

/// Keywords and type names.
const SYNTAX: &str = "against all and any as between binary by case char columns datetime dec \
    decimal distinct div double else except exists float from having in index int intersect \
    interval join key lateral like match nchar not numeric of on or over partition regexp rlike \
    row select some straight_join then union using values varbinary varchar when where xor";

const AGGREGATES: &str = "avg bit_and bit_or bit_xor count group_concat json_arrayagg \
    json_objectagg max min std stddev stddev_pop stddev_samp sum var_pop var_samp variance";

/// Functions that change nothing, wait for nothing and read no file.
const FUNCTIONS: &str = "\
    any_value cast coalesce convert default greatest grouping if ifnull isnull least nullif nvl \
    \
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank \
    row_number \
    \
    abs acos asin atan atan2 bit_count ceil ceiling conv cos cot crc32 degrees exp floor ln log \
    log10 log2 mod pi pow power radians rand round sign sin sqrt tan truncate \
    \
    ascii bin bit_length char_length character_length charset collation concat concat_ws elt \
    field find_in_set format from_base64 hex insert instr lcase left length locate lower lpad \
    ltrim md5 mid oct octet_length ord position quote regexp_instr regexp_like regexp_replace \
    regexp_substr repeat replace reverse right rpad rtrim sha sha1 sha2 soundex space strcmp \
    substr substring substring_index to_base64 trim ucase unhex upper \
    \
    adddate addtime convert_tz curdate current_date current_time current_timestamp curtime date \
    date_add date_format date_sub datediff day dayname dayofmonth dayofweek dayofyear extract \
    from_days from_unixtime hour last_day localtime localtimestamp makedate maketime microsecond \
    minute month monthname now period_add period_diff quarter sec_to_time second str_to_date \
    subdate subtime sysdate time time_format time_to_sec timediff timestamp timestampadd \
    timestampdiff to_days to_seconds unix_timestamp utc_date utc_time utc_timestamp week weekday \
    weekofyear year yearweek \
    \
    json_array json_contains json_contains_path json_depth json_extract json_keys json_length \
    json_object json_overlaps json_quote json_search json_table json_type json_unquote \
    json_valid json_value \
    \
    mbrcontains mbrintersects mbrwithin point st_astext st_contains st_distance \
    st_distance_sphere st_geomfromtext st_intersects st_within st_x st_y \
    \
    bin_to_uuid database inet6_aton inet6_ntoa inet_aton inet_ntoa schema uuid uuid_to_bin version";

const OPERATORS: &str = "( ) , . = < > <= >= <> != <=> + - * / % & | ^ ~ ! << >> && || -> ->>";

pub(super) fn is_harmless(word: &str) -> bool {
    [SYNTAX, AGGREGATES, FUNCTIONS].iter().any(|list| lists(list, word))
}

pub(crate) fn is_aggregate(word: &str) -> bool {
    lists(AGGREGATES, word)
}

pub(super) fn is_operator(symbol: &str) -> bool {
    lists(OPERATORS, symbol)
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
