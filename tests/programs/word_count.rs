//! Counts and sorts words, through the standard library's iterators and closures.
use std::collections::HashMap;

#[inline(always)]
fn next(state: &mut u32) -> u32 {
    *state = state.wrapping_mul(1_103_515_245).wrapping_add(12345);
    *state >> 20
}

#[inline(never)]
fn ranked<T: ToString>(words: impl Iterator<Item = T>) -> Vec<(String, u32)> {
    let mut seen = HashMap::new();
    for word in words {
        *seen.entry(word.to_string()).or_insert(0) += 1;
    }
    let mut entries: Vec<_> = seen.into_iter().collect();
    entries.sort_by_key(|entry| entry.1);
    entries
}

fn main() {
    let mut state = 1;
    let entries = ranked((0..2_000_000).map(|_| next(&mut state)));
    println!("{}", entries[0].0);
}
