//! The prefix, infix and postfix operators of TLA+: their spellings and precedence ranges.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixity {
    Prefix,
    /// Needs parentheses to be repeated.
    Infix,
    /// `a + b + c` is `(a + b) + c`.
    InfixLeft,
    Postfix,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Operator {
    /// The first is the one that trees use.
    pub spellings: &'static [&'static str],
    pub fixity: Fixity,
    pub low: u8,
    pub high: u8,
}

impl Operator {
    pub fn name(&self) -> &'static str {
        self.spellings[0]
    }

    pub fn arity(&self) -> usize {
        match self.fixity {
            Fixity::Prefix | Fixity::Postfix => 1,
            Fixity::Infix | Fixity::InfixLeft => 2,
        }
    }

    /// Where two ranges overlap, neither operator binds more tightly and parentheses are required.
    pub fn binds_tighter_than(&self, other: &Operator) -> bool {
        self.low > other.high
    }
}

/// The operator with this spelling. `-` is subtraction and `-.` is negation.
pub fn find(spelling: &str) -> Option<&'static Operator> {
    static BY_SPELLING: LazyLock<FxHashMap<&str, &Operator>> = LazyLock::new(|| {
        OPERATORS
            .iter()
            .flat_map(|each| each.spellings.iter().map(move |spelling| (*spelling, each)))
            .collect()
    });
    BY_SPELLING.get(spelling).copied()
}

macro_rules! operators {
    ($($fixity:ident $low:literal $high:literal: $($($spelling:literal)+),+;)*) => {
        &[$($(Operator { spellings: &[$($spelling),+], fixity: Fixity::$fixity, low: $low, high: $high },)+)*]
    };
}

pub static OPERATORS: &[Operator] = operators! {
    Prefix 4 4: "~" "\\lnot" "\\neg" "¬";
    Prefix 4 15: "ENABLED", "UNCHANGED", "[]" "□", "<>" "◇" "⋄";
    Prefix 10 13: "SUBSET", "UNION", "DOMAIN";
    Prefix 12 12: "-.";
    Infix 1 1: "=>" "⇒" "⟹";
    Infix 2 2: "<=>" "\\equiv" "≡" "⇔" "⟺", "~>" "↝" "⇝", "-+->" "⇸" "⥅";
    InfixLeft 3 3: "/\\" "\\land" "∧", "\\/" "\\lor" "∨";
    Infix 5 5: "=", "#" "/=" "≠", "<", ">", "<=" "=<" "\\leq" "≤", ">=" "\\geq" "≥", "\\in" "∈", "\\notin" "∉",
        "\\subseteq" "⊆", "\\subset" "⊂", "\\supseteq" "⊇", "\\supset" "⊃", ":=" "≔", "::=" "⩴",
        "|-" "⊢", "|=" "⊨", "-|" "⊣", "=|" "⫤", "\\approx" "≈", "\\asymp" "≍", "\\cong" "≅", "\\doteq" "≐",
        "\\gg" "≫", "\\ll" "≪", "\\prec" "≺", "\\preceq" "⪯", "\\succ" "≻", "\\succeq" "⪰", "\\propto" "∝",
        "\\sim" "∼", "\\simeq" "≃", "\\sqsubset" "⊏", "\\sqsubseteq" "⊑", "\\sqsupset" "⊐", "\\sqsupseteq" "⊒";
    InfixLeft 5 14: "\\cdot" "⋅";
    InfixLeft 6 6: "@@";
    Infix 7 7: ":>", "<:";
    Infix 8 8: "\\";
    InfixLeft 8 8: "\\cap" "\\intersect" "∩", "\\cup" "\\union" "∪";
    Infix 9 9: ".." "‥", "..." "…";
    Infix 9 13: "!!" "‼";
    InfixLeft 9 13: "##", "$", "$$", "??" "⁇", "\\sqcap" "⊓", "\\sqcup" "⊔", "\\uplus" "⊎";
    Infix 9 14: "\\wr" "≀";
    InfixLeft 10 10: "+", "++", "(+)" "\\oplus" "⊕";
    Infix 10 11: "%";
    InfixLeft 10 11: "%%", "|", "||" "‖";
    InfixLeft 10 13: "\\X" "\\times" "×";
    InfixLeft 11 11: "-", "--", "(-)" "\\ominus" "⊖";
    Infix 13 13: "/", "//", "\\div" "÷", "(/)" "\\oslash" "⊘";
    InfixLeft 13 13: "*", "**", "&", "&&", "\\o" "\\circ" "∘", "(.)" "\\odot" "⊙", "(\\X)" "\\otimes" "⊗",
        "\\bigcirc" "◯", "\\bullet" "●", "\\star" "⋆";
    Infix 14 14: "^", "^^";
    Postfix 15 15: "'", "^+" "⁺", "^*", "^#";
};
