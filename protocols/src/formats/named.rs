//! Reading a fixed list of values that each have a name.

/// Reads a value for each name, in order, and stops at the first error.
pub(super) fn read_each<T: Copy + Default, Error, const N: usize>(
    names: [&str; N],
    mut read: impl FnMut(&str) -> Result<T, Error>,
) -> Result<[T; N], Error> {
    let mut values = [T::default(); N];
    for (value, name) in values.iter_mut().zip(names) {
        *value = read(name)?;
    }
    Ok(values)
}
