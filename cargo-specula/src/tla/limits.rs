//! Durations and sizes on the command line.

use std::time::Duration;

/// A positive number, times the factor of the unit after it.
fn scaled(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (_, factor) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
    Some(number.trim().parse::<f64>().ok()? * factor).filter(|&amount| amount > 0.0)
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    scaled(text, &[("", 1.0), ("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)])
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or_else(|| "expected a time such as 500ms, 30s, 10m or 2h".to_owned())
}

pub(crate) fn size(text: &str) -> Result<u64, String> {
    let unit = text.trim_end_matches(['B', 'b']).trim_end_matches('i');
    scaled(unit, &[("K", 1024.0), ("M", 1024f64.powi(2)), ("G", 1024f64.powi(3)), ("T", 1024f64.powi(4))])
        .map(|bytes| bytes as u64)
        .ok_or_else(|| "expected a size such as 512M or 4G".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_units_and_refuses_the_rest() {
        assert_eq!(duration("1.5m"), Ok(Duration::from_secs(90)));
        assert_eq!(duration("20"), Ok(Duration::from_secs(20)));
        assert_eq!(size("4G"), Ok(4 << 30));
        assert_eq!(size("512MiB"), Ok(512 << 20));
        for bad in ["", "0", "-3s", "3 days", "s"] {
            assert!(duration(bad).is_err(), "{bad}");
        }
        for bad in ["", "4", "0G", "G", "4X"] {
            assert!(size(bad).is_err(), "{bad}");
        }
    }
}
