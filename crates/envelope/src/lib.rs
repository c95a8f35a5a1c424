//! Takes logs out of compression, encodings and cloud wrappers.
