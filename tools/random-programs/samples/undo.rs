//! Commands as data, with a trait and a generic stack.

pub trait Invertible: Sized {
    fn inverse(&self) -> Self;
    fn apply(&self, to: &mut i8);
    fn undo(&self, to: &mut i8) {
        self.inverse().apply(to)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    Add(i8),
    Negate,
}

impl Invertible for Edit {
    fn inverse(&self) -> Self {
        match *self {
            Self::Add(n) => Self::Add(-n),
            Self::Negate => Self::Negate,
        }
    }

    fn apply(&self, to: &mut i8) {
        *to = match self {
            Self::Add(n) => *to + n,
            Self::Negate => -*to,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Stack<T, const N: usize>(Vec<T>);

impl<T, const N: usize> Stack<T, N> {
    fn try_push(&mut self, item: T) -> Result<&T, T> {
        if self.0.len() == N {
            return Err(item);
        }
        self.0.push(item);
        Ok(&self.0[self.0.len() - 1])
    }
}

impl<T, const N: usize> std::ops::Deref for Stack<T, N> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.0
    }
}

fn replay<'a, E: Invertible + 'a>(edits: impl IntoIterator<Item = &'a E>) -> i8 {
    let mut value = Default::default();
    edits.into_iter().for_each(|edit| E::apply(edit, &mut value));
    value
}

#[specula::state]
#[derive(Clone, Debug)]
pub struct Editor {
    value: i8,
    history: Stack<Edit, 3>,
}

impl Editor {
    pub fn new() -> Self {
        Self { value: 0, history: Stack(Vec::with_capacity(3)) }
    }

    #[specula::action(edit in [Edit::Add(1), Edit::Add(-3), Edit::Negate])]
    pub fn edit(&mut self, edit: Edit) -> bool {
        let Self { value, history } = self;
        history.try_push(edit).map(|edit| edit.apply(value)).is_ok()
    }

    #[specula::action]
    pub fn undo(&mut self) {
        if let Some(edit) = self.history.0.pop() {
            edit.undo(&mut self.value)
        }
    }

    #[specula::invariant]
    fn history_explains_value(&self) -> bool {
        replay(&*self.history) == self.value && self.history.len() <= 3
    }
}
