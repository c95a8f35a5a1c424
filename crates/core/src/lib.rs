//! Events, classes and mergeable statistics.
