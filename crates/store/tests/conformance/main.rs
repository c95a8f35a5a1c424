//! One suite for every kind of store. Those on servers run under `scripts/with-servers`.

#[path = "../common/mod.rs"]
mod common;
mod figures;
mod history;
mod once;
mod pile_ups;

use slowlens_store::Store;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Sqlite,
    Node,
    Shards,
    Replicas,
    CurrentEngine,
}

impl Kind {
    fn store(self) -> Store {
        let [store] = self.stores();
        store
    }

    /// Connections to one new store.
    fn stores<const N: usize>(self) -> [Store; N] {
        let address = match self {
            Self::Sqlite => return Store::temporary(N).unwrap().try_into().ok().unwrap(),
            Self::Node => common::new_database("CLICKHOUSE", ""),
            Self::Shards => common::new_database("CLUSTER", "?cluster=shards"),
            Self::Replicas => common::new_database("CLUSTER", "?cluster=replicas&replicated=true"),
            Self::CurrentEngine => common::new_database("CHDB", ""),
        };
        [(); N].map(|()| Store::open_or_create(&address.as_str().into()).unwrap())
    }
}

macro_rules! on_every_kind {
    ($($module:ident::$test:ident,)*) => {$(
        mod $test {
            use crate::Kind;

            #[test]
            fn sqlite() {
                crate::$module::$test(Kind::Sqlite);
            }
            on_every_kind!(@servers $module::$test; node Node, shards Shards, replicas Replicas, current_engine CurrentEngine);
        }
    )*};
    (@servers $module:ident::$test:ident; $($name:ident $kind:ident),*) => {$(
        #[test]
        #[ignore = "needs live servers: run scripts/test"]
        fn $name() {
            crate::$module::$test(Kind::$kind);
        }
    )*};
}

on_every_kind! {
    figures::the_store_gives_the_digest_that_the_events_give,
    figures::samples_are_the_best_of_all_batches,
    figures::every_order_limit_and_search_lists_the_same_rows,
    figures::a_fleet_has_the_percentiles_of_its_logs_read_together,
    figures::sums_outgrow_64_bits_and_totals_have_no_percentiles,
    history::pruning_keeps_hours_then_nothing_and_old_logs_do_not_come_back,
    history::a_follower_goes_on_through_a_prune_and_from_its_bookmark,
    history::annotations_mark_the_sides_of_a_comparison,
    history::a_reviewed_class_is_hidden_until_it_regresses,
    history::a_class_keeps_its_advice_and_its_slowest_samples,
    pile_ups::a_pile_up_is_replaced_chosen_ranked_and_expired,
    once::a_log_may_grow_shrink_start_later_or_be_joined_to_another,
    once::a_copy_that_lost_or_changed_an_entry_adds_only_what_differs,
    once::equal_entries_all_count,
    once::a_loop_in_a_log_without_timings_counts_on_both_sides_of_a_rotation,
    once::each_source_has_its_own_logs,
    once::two_ingests_of_one_log_may_overtake_each_other,
    once::an_ingest_that_does_not_finish_keeps_whole_batches_or_if_asked_nothing,
}
