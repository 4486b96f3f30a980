//! A decoder of frames with a length byte.

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Decoder {
    buffer: Vec<u8>,
    last: u16,
}

impl Decoder {
    #[specula::action(byte in [0, 2, b'x'])]
    pub fn feed(&mut self, byte: u8) {
        if self.buffer.len() < 3 {
            self.buffer.extend_from_slice(&[byte]);
        }
    }

    #[specula::action]
    pub fn frame(&mut self) -> Option<Vec<u8>> {
        let mut bytes = self.buffer.iter().copied();
        let length = usize::from(bytes.next().filter(|first| !first.is_ascii_alphabetic())?);
        let body: Vec<_> = bytes.by_ref().take(length).collect();
        if body.len() < length {
            return None;
        }
        self.buffer = bytes.collect();
        if let Ok(pair) = <[u8; 2]>::try_from(body.as_slice()) {
            self.last = u16::from_be_bytes(pair);
        }
        Some(body)
    }

    #[specula::action]
    pub fn resync(&mut self) {
        let junk = self.buffer.iter().take_while(|&&byte| byte > 2).count();
        self.buffer.drain(0..junk);
    }

    #[specula::invariant]
    fn last_is_of_known_bytes(&self) -> bool {
        self.last.to_le_bytes().iter().all(|byte| [0, 2, b'x'].contains(byte))
    }
}
