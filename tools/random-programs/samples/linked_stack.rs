//! A stack of boxes.

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    value: u8,
    next: Option<Box<Node>>,
}

#[specula::state]
#[derive(Clone, Debug, Default)]
pub struct Stack {
    top: Option<Box<Node>>,
    depth: usize,
}

impl Stack {
    #[specula::action(value in 0..2)]
    pub fn push(&mut self, value: u8) {
        if self.depth < 3 {
            self.top = Some(Box::new(Node { value, next: self.top.take() }));
            self.depth += 1;
        }
    }

    #[specula::action]
    pub fn pop(&mut self) -> Option<u8> {
        self.top.take().map(|node| {
            self.top = node.next;
            self.depth -= 1;
            node.value
        })
    }

    #[specula::invariant]
    fn depth_counts_nodes(&self) -> bool {
        let (mut count, mut cursor) = (0, &self.top);
        while let Some(node) = cursor {
            count += 1;
            cursor = &node.next;
        }
        count == self.depth
    }
}
