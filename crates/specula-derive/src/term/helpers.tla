Min(a_, b_) == IF a_ < b_ THEN a_ ELSE b_

Max(a_, b_) == IF a_ < b_ THEN b_ ELSE a_

Abs(n_) == IF n_ < 0 THEN -n_ ELSE n_

\* Rust's division rounds toward zero.
Quotient(a_, b_) == IF (a_ < 0) = (b_ < 0) THEN Abs(a_) \div Abs(b_) ELSE -(Abs(a_) \div Abs(b_))

Remainder(a_, b_) == a_ - b_ * Quotient(a_, b_)

MaxUnsigned(w_) == (2^(w_ - 1) - 1) + 2^(w_ - 1)

\* Whether a + b fits w unsigned bits. Small numbers never meet the limit, so 32-bit checkers can run this.
SumFits(a_, b_, w_) ==
    IF b_ <= 2147483647 /\ a_ <= 2147483647 - b_ THEN TRUE
    ELSE b_ <= MaxUnsigned(w_) /\ a_ <= MaxUnsigned(w_) - b_

\* Whether a * b fits w unsigned bits.
ProductFits(a_, b_, w_) ==
    IF b_ = 0 THEN TRUE ELSE IF a_ <= 2147483647 \div b_ THEN TRUE ELSE a_ <= MaxUnsigned(w_) \div b_

FitsSigned(n_, w_) ==
    IF -2147483647 <= n_ /\ n_ <= 2147483647 THEN TRUE ELSE -(2^(w_ - 1)) <= n_ /\ n_ < 2^(w_ - 1)

\* `as` to an unsigned type of 32 bits or more.
ToUnsigned(n_, w_) ==
    IF n_ >= 0 /\ SumFits(0, n_, w_) THEN n_ ELSE IF w_ < 64 THEN n_ % 2^w_ ELSE (n_ + MaxUnsigned(w_)) + 1

\* `as` to a signed type of 32 bits or more.
ToSigned(n_, w_) ==
    IF FitsSigned(n_, w_) THEN n_
    ELSE IF w_ >= 64 THEN (n_ - MaxUnsigned(w_)) - 1
    ELSE IF n_ % 2^w_ < 2^(w_ - 1) THEN n_ % 2^w_ ELSE (n_ % 2^w_) - 2^w_

ShiftLeft(a_, n_, w_) == IF ProductFits(a_, 2^n_, w_) THEN a_ * 2^n_ ELSE (a_ % 2^(w_ - n_)) * 2^n_

\* Whether a + b fits w signed bits.
SumFitsSigned(a_, b_, w_) ==
    IF Abs(a_) < 1073741824 /\ Abs(b_) < 1073741824 THEN TRUE
    ELSE IF b_ < 0 THEN a_ >= -(2^(w_ - 1)) - b_ ELSE a_ < 2^(w_ - 1) - b_

\* Whether a * b fits w signed bits.
ProductFitsSigned(a_, b_, w_) ==
    IF b_ = 0 THEN TRUE
    ELSE IF Abs(a_) <= 2147483647 \div Abs(b_) THEN TRUE
    ELSE Abs(a_) <= (2^(w_ - 1) - (IF (a_ < 0) = (b_ < 0) THEN 1 ELSE 0)) \div Abs(b_)

ShiftLeftSigned(a_, n_, w_) ==
    IF ProductFitsSigned(a_, 2^n_, w_) THEN a_ * 2^n_ ELSE ToSigned(ShiftLeft(ToUnsigned(a_, w_), n_, w_), w_)

\* Whether a^n is at most b, for an a that is not negative.
RECURSIVE PowerWithin(_, _, _)
PowerWithin(a_, n_, b_) ==
    IF n_ = 0 \/ a_ < 2 THEN b_ > 0 ELSE IF a_ > b_ THEN FALSE ELSE PowerWithin(a_, n_ - 1, b_ \div a_)

WrappingSum(a_, b_, w_) == IF SumFits(a_, b_, w_) THEN a_ + b_ ELSE (a_ - (MaxUnsigned(w_) - b_)) - 1

WrappingDifference(a_, b_, w_) == IF a_ >= b_ THEN a_ - b_ ELSE (MaxUnsigned(w_) - (b_ - a_)) + 1

RECURSIVE WrappingProduct(_, _, _)
WrappingProduct(a_, b_, w_) ==
    IF ProductFits(a_, b_, w_) THEN a_ * b_
    ELSE WrappingSum(ShiftLeft(WrappingProduct(a_, b_ \div 2, w_), 1, w_), (b_ % 2) * a_, w_)

RECURSIVE BitAnd(_, _)
BitAnd(a_, b_) ==
    IF a_ = 0 \/ b_ = -1 THEN a_
    ELSE IF b_ = 0 \/ a_ = -1 THEN b_
    ELSE (a_ % 2) * (b_ % 2) + 2 * BitAnd(a_ \div 2, b_ \div 2)

BitOr(a_, b_) == (a_ - BitAnd(a_, b_)) + b_

BitXor(a_, b_) == BitOr(a_, b_) - BitAnd(a_, b_)

RECURSIVE CountOnes(_)
CountOnes(n_) == IF n_ = 0 THEN 0 ELSE (n_ % 2) + CountOnes(n_ \div 2)

RECURSIVE BitLength(_)
BitLength(n_) == IF n_ = 0 THEN 0 ELSE 1 + BitLength(n_ \div 2)

RECURSIVE TrailingZeros(_)
TrailingZeros(n_) == IF n_ = 0 THEN 128 ELSE IF n_ % 2 = 1 THEN 0 ELSE 1 + TrailingZeros(n_ \div 2)

Least(S_) == CHOOSE a_ \in S_ : \A b_ \in S_ : a_ <= b_

Greatest(S_) == CHOOSE a_ \in S_ : \A b_ \in S_ : a_ >= b_

LeastBy(S_, Before_(_, _)) == CHOOSE a_ \in S_ : \A b_ \in S_ : ~Before_(b_, a_)

Elements(s_) == {s_[i_] : i_ \in DOMAIN s_}

Reversed(s_) == [i_ \in 1..Len(s_) |-> s_[Len(s_) + 1 - i_]]

\* The numbers from a to b, as a sequence.
Counting(a_, b_) == [i_ \in 1..(IF a_ > b_ THEN 0 ELSE b_ - a_ + 1) |-> a_ + (i_ - 1)]

\* The elements of a set, as a sorted sequence.
Ascending(S_, Before_(_, _)) ==
    [i_ \in 1..Cardinality(S_) |-> CHOOSE a_ \in S_ : Cardinality({b_ \in S_ : Before_(b_, a_)}) = i_ - 1]

Mapped(s_, F_(_)) == [i_ \in 1..Len(s_) |-> F_(s_[i_])]

\* Equal elements keep their order.
Sorted(s_, Before_(_, _)) ==
    LET Earlier_(a_, b_) == IF a_ < b_ THEN ~Before_(s_[b_], s_[a_]) ELSE Before_(s_[a_], s_[b_])
    IN Mapped(Ascending(1..Len(s_), Earlier_), LAMBDA n_ : s_[n_])

\* Every order in which a hash table may give its keys.
RECURSIVE Orders(_)
Orders(S_) == IF S_ = {} THEN {<<>>} ELSE UNION {{Append(s_, a_) : s_ \in Orders(S_ \ {a_})} : a_ \in S_}

SeqBefore(a_, b_, Before_(_, _)) ==
    LET S_ == {i_ \in 1..Min(Len(a_), Len(b_)) : a_[i_] # b_[i_]}
    IN IF S_ = {} THEN Len(a_) < Len(b_) ELSE Before_(a_[Least(S_)], b_[Least(S_)])

\* Only printable ASCII has a code here.
AsciiCodes ==
    LET s_ == " !\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_`abcdefghijklmnopqrstuvwxyz{|}~"
    IN [a_ \in {SubSeq(s_, i_, i_) : i_ \in 1..Len(s_)} |-> 31 + CHOOSE i_ \in 1..Len(s_) : SubSeq(s_, i_, i_) = a_]

CharCode(a_) == AsciiCodes[a_]

StringBefore(a_, b_) ==
    LET RECURSIVE From_(_)
        From_(i_) ==
            IF i_ > Len(a_) \/ i_ > Len(b_) THEN Len(a_) < Len(b_)
            ELSE IF SubSeq(a_, i_, i_) = SubSeq(b_, i_, i_) THEN From_(i_ + 1)
            ELSE CharCode(SubSeq(a_, i_, i_)) < CharCode(SubSeq(b_, i_, i_))
    IN a_ # b_ /\ From_(1)

Put(s_, a_, b_) == (a_ :> b_) @@ s_

Without(s_, S_) == [a_ \in DOMAIN s_ \ S_ |-> s_[a_]]

\* A bag maps each element to its number of copies.
WithCopy(s_, a_) == Put(s_, a_, IF a_ \in DOMAIN s_ THEN s_[a_] + 1 ELSE 1)

WithoutCopy(s_, a_) == IF s_[a_] = 1 THEN Without(s_, {a_}) ELSE [s_ EXCEPT ![a_] = @ - 1]

Sides(S_) == (SUBSET S_) \ {{}}

Sum(S_, F_(_)) ==
    LET RECURSIVE Over_(_)
        Over_(s_) == IF s_ = {} THEN 0 ELSE LET a_ == CHOOSE b_ \in s_ : TRUE IN F_(a_) + Over_(s_ \ {a_})
    IN Over_(S_)

\* Whether Sum(S, F) fits w unsigned bits.
TotalFits(S_, F_(_), w_) ==
    LET RECURSIVE Over_(_, _)
        Over_(s_, n_) ==
            IF s_ = {} THEN TRUE
            ELSE LET a_ == CHOOSE b_ \in s_ : TRUE
                 IN IF SumFits(n_, F_(a_), w_) THEN Over_(s_ \ {a_}, n_ + F_(a_)) ELSE FALSE
    IN Over_(S_, 0)

\* A `for` loop over s: the state at its end, or before the item at position `at` that makes it leave.
For(s_, a_, GoesOn_(_, _), F_(_, _)) ==
    LET RECURSIVE Over_(_, _)
        Over_(i_, b_) ==
            IF i_ <= Len(s_) /\ GoesOn_(b_, s_[i_]) THEN Over_(i_ + 1, F_(b_, s_[i_])) ELSE [at |-> i_, state |-> b_]
    IN Over_(1, a_)

\* A loop: the state at the start of its last round.
While(a_, GoesOn_(_), F_(_)) ==
    LET RECURSIVE Over_(_)
        Over_(b_) == IF GoesOn_(b_) THEN Over_(F_(b_)) ELSE b_
    IN Over_(a_)
