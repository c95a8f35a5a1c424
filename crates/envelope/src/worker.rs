//! Decompresses on a thread of its own, ahead of the reader.
//!
//! The input may be borrowed, so it cannot move to that thread. The reader's thread keeps it, and
//! sends a block of it whenever the worker has taken one.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;

use crate::blocks::{self, BLOCK_BYTES, Blocks, ByteStream, fill};
use crate::compression::Decompressor;
use crate::context::Unwrapping;

const BLOCKS_IN: usize = 8;
const BLOCKS_OUT: usize = 32;

enum WorkerMessage {
    Taken,
    Block(Vec<u8>),
    End(io::Result<()>),
}

pub(crate) struct Worker<'a> {
    input: ByteStream<'a>,
    /// `None` once the input has ended.
    compressed: Option<Sender<Vec<u8>>>,
    messages: Receiver<WorkerMessage>,
}

impl<'a> Worker<'a> {
    /// The thread ends with the data, or when the `Worker` is dropped.
    pub fn start(input: ByteStream<'a>, context: Unwrapping) -> io::Result<Self> {
        let (compressed, blocks) = mpsc::channel();
        let (sender, messages) = mpsc::sync_channel(BLOCKS_OUT);
        let feed = blocks::reader(WorkerInput { blocks, sender: sender.clone() });
        thread::Builder::new()
            .name("decompress".to_owned())
            .spawn(move || run(Decompressor::new(feed, context), &sender))?;
        let mut worker = Self { input, compressed: Some(compressed), messages };
        for _ in 0..BLOCKS_IN {
            worker.send_block()?;
        }
        Ok(worker)
    }

    fn send_block(&mut self) -> io::Result<()> {
        let Some(sender) = self.compressed.take() else { return Ok(()) };
        let mut block = Vec::new();
        let is_full = fill(&mut self.input, &mut block, BLOCK_BYTES)? == BLOCK_BYTES;
        if sender.send(block).is_ok() && is_full {
            self.compressed = Some(sender);
        }
        Ok(())
    }
}

impl Blocks for Worker<'_> {
    fn next(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        match self.messages.recv().map_err(|_| io::Error::other("decompression stopped"))? {
            WorkerMessage::Taken => self.send_block()?,
            WorkerMessage::Block(next) => *block = next,
            WorkerMessage::End(result) => return result.map(|()| false),
        }
        Ok(true)
    }
}

fn run(mut decompressor: impl Blocks, sender: &SyncSender<WorkerMessage>) {
    let result = loop {
        let mut block = Vec::new();
        match decompressor.next(&mut block) {
            Ok(has_more) => {
                if sender.send(WorkerMessage::Block(block)).is_err() || !has_more {
                    break Ok(());
                }
            }
            Err(error) => break Err(error),
        }
    };
    // A reader that has gone needs no word.
    let _ = sender.send(WorkerMessage::End(result));
}

struct WorkerInput {
    blocks: Receiver<Vec<u8>>,
    sender: SyncSender<WorkerMessage>,
}

impl Blocks for WorkerInput {
    fn next(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        let Ok(next) = self.blocks.recv() else { return Ok(false) };
        *block = next;
        Ok(self.sender.send(WorkerMessage::Taken).is_ok())
    }
}
