// `native::exact` is an operation on unbounded integers, and `native::fits` says whether its result is in range.

struct TryFromIntError;

impl Integer {
    const MIN: Self = native::least::<Self>();
    const MAX: Self = native::greatest::<Self>();
    const BITS: u32 = native::bits::<Self>();

    const fn max_value() -> Self { Self::MAX }
    const fn min_value() -> Self { Self::MIN }
    fn try_from(value: _) -> Result<Self, TryFromIntError> {
        if native::is_within::<Self>(value) { Ok(native::convert::<Self>(value)) } else { Err(TryFromIntError) }
    }
    // Until a later use has settled the type, the code must get as far as that use.
    const fn try_into<U>(self) -> Result<U, _> { if native::is_open::<U>() { Ok(native::retyped::<U>(self)) } else { U::try_from(self) } }
    const fn max(self, other: Self) -> Self { native::apply("Max", self, other) }
    const fn min(self, other: Self) -> Self { native::apply("Min", self, other) }

    fn checked(self, operation: _, other: _) -> Option<Self> {
        if native::fits(operation, self, other) { Some(native::exact(operation, self, other)) } else { None }
    }
    const fn checked_add(self, other: Self) -> Option<Self> { self.checked("add", other) }
    const fn checked_sub(self, other: Self) -> Option<Self> { self.checked("sub", other) }
    const fn checked_mul(self, other: Self) -> Option<Self> { self.checked("mul", other) }
    const fn checked_pow(self, other: u32) -> Option<Self> { self.checked("pow", other) }
    const fn checked_shl(self, other: u32) -> Option<Self> { self.checked("shl", other) }
    const fn checked_shr(self, other: u32) -> Option<Self> { self.checked("shr", other) }
    fn checked_div(self, other: Self) -> Option<Self> { if other == 0 { None } else { self.checked("div", other) } }
    fn checked_rem(self, other: Self) -> Option<Self> { if other == 0 { None } else { self.checked("rem", other) } }
    fn checked_neg(self) -> Option<Self> { Self::default().checked("sub", self) }
    fn checked_add_signed(self, other: _) -> Option<Self> {
        if other < 0 { self.checked_sub(other.unsigned_abs()) } else { self.checked_add(other as Self) }
    }
    fn checked_abs(self) -> Option<Self> { if self < 0 { self.checked_neg() } else { Some(self) } }
    fn checked_rem_euclid(self, other: Self) -> Option<Self> { self.checked_rem(other).map(|_| self.rem_euclid(other)) }
    fn checked_div_euclid(self, other: Self) -> Option<Self> { self.checked_div(other).map(|_| self.div_euclid(other)) }
    fn checked_ilog2(self) -> Option<u32> { (self > 0).then(|| self.ilog2()) }
    fn saturating_neg(self) -> Self { Self::default().saturating_sub(self) }
    fn saturating_abs(self) -> Self { self.checked_abs().unwrap_or(Self::MAX) }
    fn wrapping_abs(self) -> Self { self.checked_abs().unwrap_or(self) }
    fn midpoint(self, other: Self) -> Self {
        let below = (self & other) + ((self ^ other) >> 1);
        if below < 0 { below + ((self ^ other) & 1) } else { below }
    }
    fn isqrt(self) -> Self {
        assert!(self >= 0, "argument of integer square root cannot be negative");
        let mut root = self;
        while root > 0 && root > self / root { root = root.midpoint(self / root); }
        root
    }

    fn saturating_add(self, other: Self) -> Self { self.checked_add(other).unwrap_or(if other < 0 { Self::MIN } else { Self::MAX }) }
    fn saturating_sub(self, other: Self) -> Self { self.checked_sub(other).unwrap_or(if other < 0 { Self::MAX } else { Self::MIN }) }
    fn saturating_mul(self, other: Self) -> Self {
        self.checked_mul(other).unwrap_or(if (self < 0) == (other < 0) { Self::MAX } else { Self::MIN })
    }
    fn saturating_pow(self, other: u32) -> Self {
        self.checked_pow(other).unwrap_or(if self < 0 && other % 2 == 1 { Self::MIN } else { Self::MAX })
    }
    fn saturating_add_signed(self, other: _) -> Self {
        self.checked_add_signed(other).unwrap_or(if other < 0 { Self::MIN } else { Self::MAX })
    }

    const fn wrapping_add(self, other: Self) -> Self { native::exact("wrapping_add", self, other) }
    const fn wrapping_sub(self, other: Self) -> Self { native::exact("wrapping_sub", self, other) }
    const fn wrapping_mul(self, other: Self) -> Self { native::exact("wrapping_mul", self, other) }
    const fn wrapping_neg(self) -> Self { Self::default().wrapping_sub(self) }
    const fn wrapping_shl(self, other: u32) -> Self { self << (other % Self::BITS) }
    const fn wrapping_shr(self, other: u32) -> Self { self >> (other % Self::BITS) }
    const fn wrapping_add_signed(self, other: _) -> Self { self.wrapping_add(other as Self) }
    fn overflowing_add(self, other: Self) -> (Self, bool) { (self.wrapping_add(other), !native::fits("add", self, other)) }
    fn overflowing_sub(self, other: Self) -> (Self, bool) { (self.wrapping_sub(other), !native::fits("sub", self, other)) }
    fn overflowing_mul(self, other: Self) -> (Self, bool) { (self.wrapping_mul(other), !native::fits("mul", self, other)) }

    fn pow(self, other: u32) -> Self { self.checked_pow(other).expect("attempt to multiply with overflow") }
    fn abs(self) -> Self { if self < 0 { -self } else { self } }
    fn signum(self) -> Self { if self < 0 { -1 } else if self == 0 { 0 } else { 1 } }
    const fn is_positive(self) -> bool { self > 0 }
    const fn is_negative(self) -> bool { self < 0 }
    fn unsigned_abs(self) -> _ { self.abs_diff(0) }
    fn abs_diff(self, other: Self) -> _ {
        native::unsigned(if self < other { native::exact("sub", other, self) } else { native::exact("sub", self, other) })
    }
    fn rem_euclid(self, other: Self) -> Self {
        let rest = self % other;
        if rest >= 0 { rest } else if other < 0 { rest - other } else { rest + other }
    }
    fn div_euclid(self, other: Self) -> Self {
        let quotient = self / other;
        if self % other >= 0 { quotient } else if other < 0 { quotient + 1 } else { quotient - 1 }
    }
    fn div_ceil(self, other: Self) -> Self { if self % other == 0 { self / other } else { self / other + 1 } }
    fn is_multiple_of(self, other: Self) -> bool { if other == 0 { self == 0 } else { self % other == 0 } }
    fn next_multiple_of(self, other: Self) -> Self { self.div_ceil(other) * other }

    fn count_ones(self) -> u32 { native::convert::<u32>(native::apply("CountOnes", self.as_bits())) }
    fn count_zeros(self) -> u32 { Self::BITS - self.count_ones() }
    fn leading_zeros(self) -> u32 { Self::BITS - native::convert::<u32>(native::apply("BitLength", self.as_bits())) }
    fn trailing_zeros(self) -> u32 {
        if self == 0 { Self::BITS } else { native::convert::<u32>(native::apply("TrailingZeros", self)) }
    }
    fn leading_ones(self) -> u32 { (!self).leading_zeros() }
    fn trailing_ones(self) -> u32 { (!self).trailing_zeros() }
    fn is_power_of_two(self) -> bool { self.count_ones() == 1 }
    fn ilog2(self) -> u32 {
        assert!(self > 0, "argument of integer logarithm must be positive");
        Self::BITS - 1 - self.leading_zeros()
    }
    fn next_power_of_two(self) -> Self {
        if self < 2 { 1 } else { native::convert::<Self>(2).pow((self - 1).ilog2() + 1) }
    }
    fn rotate_left(self, by: u32) -> Self {
        let by = by % Self::BITS;
        if by == 0 { self } else { (self << by) | native::convert::<Self>(self.as_bits() >> (Self::BITS - by)) }
    }
    fn rotate_right(self, by: u32) -> Self { self.rotate_left(Self::BITS - by % Self::BITS) }
    fn to_le_bytes(self) -> _ { Vec::from_iter((0..Self::BITS / 8).map(|at| (self >> (8 * at)) as u8)) }
    fn to_be_bytes(self) -> _ { Vec::from_iter(self.to_le_bytes().into_iter().rev()) }
    fn from_le_bytes(bytes: _) -> Self { (0..Self::BITS / 8).fold(Self::default(), |sum, at| sum | (bytes[at as usize] as Self) << (8 * at)) }
    fn from_be_bytes(bytes: _) -> Self { (0..Self::BITS / 8).fold(Self::default(), |sum, at| sum << 4 << 4 | bytes[at as usize] as Self) }
    fn is_ascii_digit(&self) -> bool { matches!(self, 48..=57) }
    fn is_ascii_alphabetic(&self) -> bool { matches!(self, 65..=90 | 97..=122) }

    fn sum(items: _) -> Self {
        let mut total: Self = 0;
        if Self::MIN < 0 {
            for item in items { total += item; }
        } else {
            // It only grows, so it overflows on the way exactly if it does in the end.
            for item in items { total = native::exact("add", total, native::same::<Self>(item)); }
            assert!(native::sum_fits(total), "attempt to add with overflow");
        }
        total
    }
    const fn add(self, other: Self) -> Self { self + other }
    const fn sub(self, other: Self) -> Self { self - other }
    const fn mul(self, other: Self) -> Self { self * other }
    const fn as_bits(self) -> _ { if Self::MIN < 0 { native::wrap(native::unsigned(self)) } else { self } }
}

#[derive(Default)]
struct Wrapping<T>(T);

impl<T> Wrapping<T> {
    fn add(self, other: _) -> Self { Wrapping(self.0.wrapping_add(native::content(other))) }
    fn sub(self, other: _) -> Self { Wrapping(self.0.wrapping_sub(native::content(other))) }
    fn mul(self, other: _) -> Self { Wrapping(self.0.wrapping_mul(native::content(other))) }
}

#[derive(Default)]
struct Saturating<T>(T);

impl<T> Saturating<T> {
    fn add(self, other: _) -> Self { Saturating(self.0.saturating_add(native::content(other))) }
    fn sub(self, other: _) -> Self { Saturating(self.0.saturating_sub(native::content(other))) }
    fn mul(self, other: _) -> Self { Saturating(self.0.saturating_mul(native::content(other))) }
}

struct NonZero<T>(T);

type NonZeroU8 = NonZero<u8>;
type NonZeroU16 = NonZero<u16>;
type NonZeroU32 = NonZero<u32>;
type NonZeroU64 = NonZero<u64>;
type NonZeroUsize = NonZero<usize>;
type NonZeroI8 = NonZero<i8>;
type NonZeroI16 = NonZero<i16>;
type NonZeroI32 = NonZero<i32>;
type NonZeroI64 = NonZero<i64>;
type NonZeroIsize = NonZero<isize>;

impl<T> NonZero<T> {
    const MIN: Self = NonZero(if T::MIN < 0 { T::MIN } else { 1 });
    const MAX: Self = NonZero(T::MAX);

    fn new(value: T) -> Option<Self> { if value == 0 { None } else { Some(NonZero(value)) } }
    const fn get(self) -> T { self.0 }
    fn checked_add(self, more: T) -> Option<Self> { Some(NonZero(self.0.checked_add(more)?)) }
    fn saturating_add(self, more: T) -> Self { NonZero(self.0.saturating_add(more)) }
}

// Every kind of range.
#[derive(Iterator)]
struct Range<T> { first: Option<T>, limit: Option<T>, is_closed: bool }

impl<T> Range<T> {
    fn contains(&self, item: &T) -> bool {
        self.first.is_none_or(|first| first <= item)
            && self.limit.is_none_or(|limit| if self.is_closed { item <= limit } else { item < limit })
    }
    fn is_empty(&self) -> bool { !self.contains(&self.first.unwrap()) }

    fn start(&self) -> T { self.first.unwrap() }
    fn end(&self) -> T { self.limit.unwrap() }
    // The item of an endless range at this position. Rust computes the one after it, too.
    fn skipping(&self, count: usize) -> T {
        self.start() + T::try_from(next_count(count)).expect("attempt to add with overflow") - 1
    }
    fn next(&mut self) -> Option<T> {
        let first = self.first.filter(|first| self.contains(first))?;
        if self.limit == Some(first) { self.is_closed = false; } else { self.first = Some(first + 1); }
        Some(first)
    }

    // As positions in a sequence of this length: the first, and the one after the last.
    const fn ends(&self, length: usize) -> (usize, usize) {
        (self.first.unwrap_or(0), self.limit.map_or(length, |limit| if self.is_closed { native::exact("add", limit, 1) } else { limit }))
    }
    fn is_within(&self, length: usize) -> bool {
        let (from, to) = self.ends(length);
        from <= to && to <= length
    }
}
