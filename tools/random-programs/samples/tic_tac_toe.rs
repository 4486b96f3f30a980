//! A board of nested arrays.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    X,
    O,
}

impl std::ops::Not for Mark {
    type Output = Mark;
    fn not(self) -> Mark {
        if self == Mark::X { Mark::O } else { Mark::X }
    }
}

static LINES: [[(usize, usize); 2]; 3] = [[(0, 0), (0, 1)], [(1, 0), (1, 1)], [(0, 0), (1, 1)]];

#[specula::state]
#[derive(Clone, Debug)]
pub struct Game {
    board: [[Option<Mark>; 2]; 2],
    turn: Mark,
}

impl Game {
    pub const fn new() -> Game {
        Game { board: [[None; 2]; 2], turn: Mark::X }
    }

    fn winner(&self) -> Option<Mark> {
        LINES.iter().find_map(|line| match line.map(|(row, column)| self.board[row][column]) {
            [Some(a), Some(b)] if a == b => Some(a),
            _ => None,
        })
    }

    #[specula::action(cell in 0..4)]
    pub fn play(&mut self, cell: usize) -> Option<Mark> {
        if let (None, free @ None) = (self.winner(), &mut self.board[cell / 2][cell % 2]) {
            *free = Some(self.turn);
            self.turn = !self.turn;
        }
        self.winner()
    }

    #[specula::invariant]
    fn turns_alternate(&self) -> bool {
        let count = |mark| self.board.iter().flatten().filter(|&&cell| cell == Some(mark)).count() as i32;
        (0..=1).contains(&(count(Mark::X) - count(Mark::O)))
    }
}
