//! `--review` and `--history`: the tables that Anemometer and Archery read.

use slowlens_mysql::{Dsn, Error, OutputTable};

use crate::Reported;
use crate::ranking::statistic;

/// A `TEXT` column holds no more.
const MAX_TEXT_BYTES: usize = 65_535;

#[rustfmt::skip]
const SUMMED: [&str; 7] =
    ["Query_time", "Lock_time", "Rows_sent", "Rows_examined", "Rows_affected", "Rows_read", "Merge_passes"];
#[rustfmt::skip]
const OF_INNODB: [&str; 6] = ["IO_r_ops", "IO_r_bytes", "IO_r_wait", "rec_lock_wait", "queue_wait", "pages_distinct"];
#[rustfmt::skip]
const FLAGS: [&str; 7] =
    ["QC_Hit", "Full_scan", "Full_join", "Tmp_table", "Tmp_table_on_disk", "Filesort", "Filesort_on_disk"];
/// A column's name ends with one of these. `pct_95` comes before `pct`.
const STATISTICS: [&str; 10] =
    ["sum", "min", "max", "pct_95", "stddev", "median", "cnt", "avg", "pct", "rank"];

/// Where a flag points.
pub struct TableDsn {
    pub dsn: Dsn,
    pub database: Option<String>,
    pub table: Option<String>,
    pub may_create: bool,
}

impl TableDsn {
    async fn open(&self, usual_name: &str, columns: &str) -> Result<OutputTable, Error> {
        let database = self.database.as_deref().unwrap_or("percona_schema");
        let table = self.table.as_deref().unwrap_or(usual_name);
        OutputTable::open(&self.dsn, database, table, self.may_create.then_some(columns)).await
    }
}

pub struct ReviewTable(OutputTable);

pub struct HistoryTable(OutputTable);

impl ReviewTable {
    pub async fn open(target: &TableDsn) -> Result<Self, Error> {
        let columns = "checksum CHAR(32) NOT NULL PRIMARY KEY, fingerprint TEXT NOT NULL, sample TEXT NOT NULL, \
            first_seen DATETIME, last_seen DATETIME, reviewed_by VARCHAR(20), reviewed_on DATETIME, comments TEXT";
        target.open("query_review", columns).await.map(Self)
    }

    /// Adds the items, and gives each what the table says of it.
    pub async fn record(mut self, items: &mut [Reported<'_>]) -> Result<(), Error> {
        let columns = ["checksum", "fingerprint", "sample", "first_seen", "last_seen"];
        let widened = |column, pick| {
            format!(
                "{column} = COALESCE({pick}({column}, VALUES({column})), {column}, VALUES({column}))"
            )
        };
        let update = [widened("first_seen", "LEAST"), widened("last_seen", "GREATEST")].join(", ");
        for item in items {
            let [first, last] = clocks(item);
            let row =
                [Some(item.id.clone()), text(&item.name), text(item.statement()), first, last];
            self.0.insert(&columns, &row, Some(&update)).await?;
            item.review = self.0.row("checksum", &item.id).await?;
            item.review.retain(|(column, _)| !columns[..3].contains(&column.as_str()));
            item.review.sort();
        }
        self.0.close().await;
        Ok(())
    }
}

impl HistoryTable {
    pub async fn open(target: &TableDsn) -> Result<Self, Error> {
        let named = |attribute: String, statistics: &[&str]| {
            statistics.iter().map(|name| format!("{attribute}_{name} FLOAT")).collect::<Vec<_>>()
        };
        let figures: Vec<_> = (SUMMED
            .iter()
            .flat_map(|name| named((*name).into(), &STATISTICS[..6])))
        .chain(OF_INNODB.iter().flat_map(|name| named(format!("InnoDB_{name}"), &STATISTICS[1..6])))
        .chain(FLAGS.iter().flat_map(|name| named((*name).into(), &["cnt", "sum"])))
        .collect();
        let columns = format!(
            "checksum CHAR(32) NOT NULL, sample TEXT NOT NULL, ts_min DATETIME, ts_max DATETIME, ts_cnt FLOAT, \
             {}, PRIMARY KEY (checksum, ts_min, ts_max)",
            figures.join(", ")
        );
        target.open("query_history", &columns).await.map(Self)
    }

    /// Fills every column that is named for an attribute and a statistic. A second run replaces the first.
    pub async fn record(mut self, items: &[Reported<'_>], events: u64) -> Result<(), Error> {
        let columns = self.0.columns().to_vec();
        for item in items {
            let mut cells =
                vec![("checksum", Some(item.id.clone())), ("sample", text(item.statement()))];
            // A column that is left out takes its default, which suits one that is NOT NULL.
            cells.extend(
                columns.iter().filter_map(|column| {
                    Some((column.as_str(), Some(figure(item, column, events)?)))
                }),
            );
            let (names, row): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
            self.0.insert(&names, &row, None).await?;
        }
        self.0.close().await;
        Ok(())
    }
}

fn figure(item: &Reported<'_>, column: &str, events: u64) -> Option<String> {
    let (attribute, name) = STATISTICS
        .into_iter()
        .find_map(|name| Some((column.strip_suffix(name)?.strip_suffix('_')?, name)))?;
    let (class, [first, last]) = (item.class, clocks(item));
    // Anemometer's and Archery's tables have this name for it.
    let attribute = if attribute == "Disk_tmp_table" { "Tmp_table_on_disk" } else { attribute };
    let attribute = if attribute == "Disk_filesort" { "Filesort_on_disk" } else { attribute };
    match (attribute, name, class.text_range(attribute)) {
        (_, "rank", _) => Some(item.rank.to_string()),
        (_, "pct", _) => Some((class.stats.count as f64 / events as f64).to_string()),
        ("ts", "min", _) => first,
        ("ts", "max", _) => last,
        ("ts", "cnt", _) => Some(class.stats.count.to_string()),
        (_, "min", Some([first, _])) => Some(first),
        (_, "max", Some([_, last])) => Some(last),
        _ => statistic(class.metric(attribute)?, name).map(|figure| figure.to_string()),
    }
}

/// Where the log has no times, the present stands in, since they are part of a key.
fn clocks(item: &Reported<'_>) -> [Option<String>; 2] {
    let now = || {
        jiff::tz::TimeZone::system()
            .to_datetime(jiff::Timestamp::now())
            .strftime("%Y-%m-%d %H:%M:%S")
            .to_string()
    };
    let clocks = item.class.clocks.map(|(first, last)| [first.as_sql(), last.as_sql()]);
    clocks.unwrap_or_else(|| [now(), now()]).map(Some)
}

fn text(text: &str) -> Option<String> {
    Some(text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned())
}
