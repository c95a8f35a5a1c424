//! Which servers are refused, and what is left when a run ends early.

use std::future::pending;

use slowlens_scratch::VerifyError;

use crate::pair::{ENDLESS, Pair, SHOP, pairs};

async fn outcome(pair: &Pair, scratch: &str) -> Result<(), VerifyError> {
    let (queries, mut advice) = pair.advised(&["SELECT * FROM orders WHERE code = 7"]).await;
    pair.verify_until(scratch, &queries, &mut advice, pending()).await
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn the_source_is_refused_by_any_route() {
    let (_turn, pairs) = pairs("same", SHOP).await;
    for pair in pairs {
        let socket = pair.source.rows("SELECT @@socket").await.remove(0);
        for url in [pair.source.url.clone(), format!("mysql://root@localhost?socket={socket}")] {
            let result = outcome(&pair, &url).await;
            assert!(matches!(result, Err(VerifyError::SameServer { .. })), "{result:?}");
        }
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_read_only_server_and_a_replica_are_refused() {
    let (_turn, pairs) = pairs("replica", SHOP).await;
    for pair in pairs {
        pair.scratch.rows("SET GLOBAL read_only = ON").await;
        let result = outcome(&pair, &pair.scratch.url).await;
        pair.scratch.rows("SET GLOBAL read_only = OFF").await;
        assert!(matches!(result, Err(VerifyError::ReadOnly { .. })), "{result:?}");

        // Replication is set up and never started.
        let port = pair.source.rows("SELECT @@port").await.remove(0);
        let (change, word) = match pair.scratch.is_mariadb {
            true => ("MASTER", "MASTER"),
            false => ("REPLICATION SOURCE", "SOURCE"),
        };
        let follow = format!("CHANGE {change} TO {word}_HOST = '127.0.0.1', {word}_PORT = {port}");
        pair.scratch.rows(&follow).await;
        let result = outcome(&pair, &pair.scratch.url).await;
        pair.scratch.rows("RESET REPLICA ALL").await;
        assert!(matches!(result, Err(VerifyError::Replica { .. })), "{result:?}");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn the_documented_privileges_are_enough() {
    let (_turn, pairs) = pairs("grants", SHOP).await;
    for mut pair in pairs {
        let create = |user| {
            format!("DROP USER IF EXISTS {user}; CREATE USER {user} IDENTIFIED BY 'hidden-word'")
        };
        pair.scratch.rows(&create("prover")).await;
        pair.source.rows(&create("prover_source")).await;
        pair.source.rows("GRANT SELECT ON verify_grants.* TO prover_source").await;
        pair.source.url = pair.source.url.replace("root@", "prover_source:hidden-word@");
        pair.max_rows = 1000;
        let url = pair.scratch.url.replace("root@", "prover:hidden-word@");
        let monitor = if pair.scratch.is_mariadb { "SLAVE MONITOR" } else { "REPLICATION CLIENT" };
        for grant in [&format!("{monitor} ON *.*"), "ALL ON `slowlens\\_verify\\_%`.*"] {
            let error = outcome(&pair, &url).await.unwrap_err();
            assert!(matches!(error, VerifyError::Denied { .. }), "{error}");
            assert!(!format!("{error} {error:?} {:?}", error.hint()).contains("hidden-word"));
            pair.scratch.rows(&format!("GRANT {grant} TO prover")).await;
        }
        assert_eq!(outcome(&pair, &url).await, Ok(()));
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_cancelled_or_cut_off_run_leaves_nothing() {
    let (_turn, pairs) = pairs("cancel", "DO 1").await;
    for pair in pairs {
        let (queries, mut advice) = pair.explained(&[ENDLESS]).await;
        advice.indexes = vec![pair.index("numbers", &["n"], "q0")];
        let (scratch, untouched) = (&pair.scratch, advice.clone());

        let cancel = async { drop(scratch.held_copy().await) };
        let result = pair.verify_until(&scratch.url, &queries, &mut advice, cancel).await;
        assert_eq!(result, Err(VerifyError::Cancelled));
        assert_eq!(scratch.endless().await, [""; 0]);

        let cut_off = async {
            scratch.held_copy().await;
            scratch.rows(&format!("KILL {}", scratch.endless().await[0])).await;
            pending().await
        };
        let result = pair.verify_until(&scratch.url, &queries, &mut advice, cut_off).await;
        assert!(matches!(result, Err(VerifyError::Failed { .. })), "{result:?}");
        assert_eq!(advice, untouched);
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_copy_that_cannot_be_dropped_is_named() {
    let (_turn, pairs) = pairs("named", "DO 1").await;
    let Pair { source, scratch, .. } = &pairs[0];
    let account = "DROP USER IF EXISTS keeper; CREATE USER keeper;
        GRANT SELECT, INSERT, UPDATE, CREATE, ALTER, REPLICATION CLIENT ON *.* TO keeper";
    scratch.rows(account).await;
    let (queries, mut advice) = pairs[0].explained(&["SELECT * FROM numbers"]).await;
    advice.indexes = vec![pairs[0].index("numbers", &["n"], "q0")];
    let (source, keeper) = (&source.url, scratch.url.replace("root@", "keeper@"));
    let options = slowlens_scratch::VerifyOptions {
        source: &source.parse().unwrap(),
        scratch: &keeper.parse().unwrap(),
        max_rows: 100,
        progress: &|_| {},
    };
    let error =
        slowlens_scratch::verify(&options, &queries, &mut advice, pending()).await.unwrap_err();
    let left = scratch.copies().await;
    scratch.rows(&format!("DROP DATABASE {}", left[0])).await;
    assert!(
        matches!(&error, VerifyError::LeftBehind { schemas, .. } if *schemas == left),
        "{error}"
    );
    assert!(error.hint().unwrap().contains(&left[0]));
}
