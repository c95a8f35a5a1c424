//! RowBinary, in which rows go to the server and come back. Text from logs travels only in this form.

use crate::Error;

pub(super) trait Put {
    fn put(&self, bytes: &mut Vec<u8>);
}

pub(super) trait Take: Sized {
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

pub(super) fn take_all<T: Take>(mut bytes: &[u8]) -> Result<Vec<T>, Error> {
    let mut rows = Vec::new();
    while !bytes.is_empty() {
        rows.push(T::take(&mut bytes).ok_or(Error::Damaged)?);
    }
    Ok(rows)
}

fn put_length(mut length: usize, bytes: &mut Vec<u8>) {
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    bytes.push(length as u8);
}

fn take_length(bytes: &mut &[u8]) -> Option<usize> {
    let mut length = 0;
    for shift in (0..35).step_by(7) {
        let byte = u8::take(bytes)?;
        length |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return (length <= bytes.len()).then_some(length);
        }
    }
    None
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Put for $number {
            #[inline]
            fn put(&self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.to_le_bytes());
            }
        }

        impl Take for $number {
            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let (number, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_le_bytes(*number))
            }
        }
    )*};
}

// A `u128` is a `Decimal(38, 0)`, the widest integer that old servers have.
numbers!(u8, u32, i32, u64, i64, u128);

impl Put for bool {
    fn put(&self, bytes: &mut Vec<u8>) {
        bytes.push((*self).into());
    }
}

impl Take for bool {
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        u8::take(bytes).map(|byte| byte != 0)
    }
}

impl Put for str {
    fn put(&self, bytes: &mut Vec<u8>) {
        put_length(self.len(), bytes);
        bytes.extend_from_slice(self.as_bytes());
    }
}

impl Take for String {
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let length = take_length(bytes)?;
        Some(Self::from_utf8_lossy(bytes.split_off(..length)?).into_owned())
    }
}

impl<T: Put> Put for [T] {
    fn put(&self, bytes: &mut Vec<u8>) {
        put_array(self.iter(), bytes);
    }
}

#[inline]
pub(super) fn put_array<T: Put>(items: impl ExactSizeIterator<Item = T>, bytes: &mut Vec<u8>) {
    put_length(items.len(), bytes);
    items.for_each(|item| item.put(bytes));
}

impl<T: Take> Take for Vec<T> {
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        (0..take_length(bytes)?).map(|_| T::take(bytes)).collect()
    }
}

impl<T: Put + ?Sized> Put for &T {
    #[inline]
    fn put(&self, bytes: &mut Vec<u8>) {
        (**self).put(bytes);
    }
}

/// A tuple is so many columns.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[expect(non_snake_case)]
        impl<$first: Put, $($rest: Put),*> Put for ($first, $($rest),*) {
            #[inline]
            fn put(&self, bytes: &mut Vec<u8>) {
                let ($first, $($rest),*) = self;
                $first.put(bytes);
                $($rest.put(bytes);)*
            }
        }

        impl<$first: Take, $($rest: Take),*> Take for ($first, $($rest),*) {
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(($first::take(bytes)?, $($rest::take(bytes)?),*))
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_and_a_cut_answer_is_an_error() {
        let (text, mut bytes) = ("é".repeat(200), Vec::new());
        (u64::MAX, text.as_str(), &[1_u128 << 100][..]).put(&mut bytes);
        let read = take_all::<(u64, String, Vec<u128>)>;
        assert_eq!(read(&bytes).unwrap(), [(u64::MAX, text, vec![1 << 100])]);
        assert!((1..bytes.len()).all(|length| read(&bytes[..length]).is_err()));
    }
}
