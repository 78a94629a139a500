//! Matrices whose product is exact in f32, and can be checked in O(n²).
//!
//! `A[i][k] = p[i]·u[k] + q[i]` and `B[k][j] = s[k]·r[j] + w[j]`, with small random positive
//! integers, so each element of the product follows from three sums over `k`. No input exceeds 80,
//! so up to [`MAX_SIZE`] every partial sum stays below 2²⁴, in any order of addition.

use std::hash::{BuildHasher, RandomState};

use rocdxg_doctor_checks::facts::{Mismatch, WrongValue};

/// Also keeps the kernel, which is naive, far below Windows' 2 s limit on the slowest supported APU.
pub const MAX_SIZE: u32 = 2048;
/// Fills the output beforehand. Every right element is positive.
pub const POISON: f32 = -7.5;

/// A line `x ↦ slope·x + offset` for each row of A, or each column of B.
struct Lines {
    slopes: Vec<f32>,
    offsets: Vec<f32>,
}

pub struct Problem {
    n: usize,
    rows: Lines,
    columns: Lines,
    u: Vec<f32>,
    s: Vec<f32>,
}

impl Problem {
    /// Each problem is new, so nothing left in a buffer by an earlier one can pass for its answer.
    pub fn random(size: u32) -> Self {
        let n = size as usize;
        let draw = |largest: u64| -> Vec<f32> {
            let source = RandomState::new();
            (0..n).map(|index| (1 + source.hash_one(index) % largest) as f32).collect()
        };
        let lines = || Lines { slopes: draw(8), offsets: draw(16) };
        Self { n, rows: lines(), columns: lines(), u: draw(8), s: draw(8) }
    }

    pub fn write_a(&self, matrix: &mut [f32]) {
        for ((row, p), q) in
            matrix.chunks_exact_mut(self.n).zip(&self.rows.slopes).zip(&self.rows.offsets)
        {
            row.iter_mut().zip(&self.u).for_each(|(element, u)| *element = p * u + q);
        }
    }

    pub fn write_b(&self, matrix: &mut [f32]) {
        for (row, s) in matrix.chunks_exact_mut(self.n).zip(&self.s) {
            let columns = self.columns.slopes.iter().zip(&self.columns.offsets);
            row.iter_mut().zip(columns).for_each(|(element, (r, w))| *element = s * r + w);
        }
    }

    pub fn verify(&self, product: &[f32]) -> Option<Mismatch> {
        let sum_us: f32 = self.u.iter().zip(&self.s).map(|(u, s)| u * s).sum();
        let (sum_u, sum_s): (f32, f32) = (self.u.iter().sum(), self.s.iter().sum());
        let mut first = None;
        let mut wrong_elements = 0;
        for (i, row) in product.chunks_exact(self.n).enumerate() {
            let (p, q) = (self.rows.slopes[i], self.rows.offsets[i]);
            let (times_r, times_w) = (p * sum_us + q * sum_s, p * sum_u + q * self.n as f32);
            let columns = self.columns.slopes.iter().zip(&self.columns.offsets);
            let mut is_wrong =
                row.iter().zip(columns).map(|(found, (r, w))| *found != times_r * r + times_w * w);
            let in_row = is_wrong.clone().map(u32::from).sum::<u32>();
            if in_row > 0 && first.is_none() {
                first = is_wrong.position(|wrong| wrong).map(|j| (i, j, row[j]));
            }
            wrong_elements += u64::from(in_row);
        }
        first.map(|(row, column, value)| Mismatch {
            size: self.n as u32,
            wrong_elements,
            first_row: row as u32,
            first_column: column as u32,
            found: match value {
                0.0 => WrongValue::Zero,
                POISON => WrongValue::NeverWritten,
                _ => WrongValue::OtherNumber,
            },
            intermittent: false,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn multiply(problem: &Problem) -> Vec<f32> {
        let n = problem.n;
        let (mut a, mut b) = (vec![0.0; n * n], vec![0.0; n * n]);
        problem.write_a(&mut a);
        problem.write_b(&mut b);
        (0..n * n).map(|at| (0..n).map(|k| a[at / n * n + k] * b[k * n + at % n]).sum()).collect()
    }

    #[test]
    fn the_true_product_passes() {
        for size in [1, 2, 17, 64] {
            let problem = Problem::random(size);
            assert_eq!(problem.verify(&multiply(&problem)), None, "at {size}");
        }
    }

    #[test]
    fn stale_zeroed_unwritten_and_transposed_results_fail() {
        let problem = Problem::random(33);
        let right = multiply(&problem);
        let transposed: Vec<_> = (0..33 * 33).map(|at| right[at % 33 * 33 + at / 33]).collect();
        let found = |product: &[f32]| problem.verify(product).unwrap().found;
        assert_eq!(found(&multiply(&Problem::random(33))), WrongValue::OtherNumber);
        assert_eq!(found(&transposed), WrongValue::OtherNumber);
        assert_eq!(found(&[0.0; 33 * 33]), WrongValue::Zero);
        assert_eq!(found(&[POISON; 33 * 33]), WrongValue::NeverWritten);
        assert_eq!(found(&[f32::NAN; 33 * 33]), WrongValue::OtherNumber);
    }

    #[test]
    fn one_wrong_bit_is_found_where_it_is() {
        let problem = Problem::random(33);
        let mut product = multiply(&problem);
        product[33 * 20 + 32] = product[33 * 20 + 32].next_up();
        let mismatch = problem.verify(&product).unwrap();
        assert_eq!(
            (mismatch.wrong_elements, mismatch.first_row, mismatch.first_column),
            (1, 20, 32)
        );
    }

    #[test]
    fn the_largest_possible_element_is_exact() {
        let n = MAX_SIZE as usize;
        let lines = || Lines { slopes: vec![8.0; n], offsets: vec![16.0; n] };
        let worst =
            Problem { n, rows: lines(), columns: lines(), u: vec![8.0; n], s: vec![8.0; n] };
        let element = (0..n).fold(0f32, |sum, _| sum + 80.0 * 80.0);
        assert!(element < (1 << 24) as f32);
        assert_eq!(worst.verify(&vec![element; n]), None);
    }
}
