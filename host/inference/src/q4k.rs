//! The product of a Q4_K matrix and rows of floats, with AVX2.
//!
//! Q4_K stores 256 weights in a block of eight groups. A weight is `scale * q - min`, where `q` has
//! four bits, and each group's `scale` and `min` are 6-bit multiples of the block's two floats.
//! Here the blocks of eight outputs are interleaved into a [`Tile`], so that a vector holds four
//! weights for each output and nothing is ever summed across a vector. Inputs are rounded to bytes.

use std::arch::x86_64::{__m256, __m256i};
use std::array;

use bytemuck::cast;
use half::f16;
use pulp::x86::V3;

use crate::parallel;

const BLOCK: usize = 256;
const BLOCK_BYTES: usize = 144;
/// The outputs of one tile.
const LANES: usize = 8;
/// The inputs that share one pass over a tile.
const ROWS: usize = 4;
/// The strips of tiles that a thread takes at a time.
const STRIPS_PER_JOB: usize = 8;

/// One block of each of eight outputs. The last index of every field is the output.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
struct Tile {
    /// For each pair of groups, eight runs of four bytes. The low nibbles are the first group's.
    quants: [[[[u8; 4]; LANES]; 8]; 4],
    scales: [[u8; LANES]; 8],
    /// For each pair of groups, both mins.
    mins: [[[u8; 2]; LANES]; 4],
    scale_unit: [f32; LANES],
    min_unit: [f32; LANES],
}

/// 256 inputs as multiples of `unit`.
#[derive(Clone, Copy, Default)]
struct Rounded {
    /// For each group, eight runs of four signed bytes.
    runs: [[i32; 8]; 8],
    /// For each pair of groups, both sums as `i16`.
    sums: [i32; 4],
    unit: f32,
}

/// A matrix of weights, as strips of tiles: one strip for every eight outputs.
pub(crate) struct Matrix {
    simd: V3,
    tiles: Vec<Tile>,
    blocks: usize,
}

impl Matrix {
    /// Takes the weights as GGUF stores them. `None` if the CPU or the shape does not suit.
    pub(crate) fn new(bytes: &[u8], outputs: usize, inputs: usize) -> Option<Self> {
        let (simd, blocks) = (V3::try_new()?, inputs / BLOCK);
        if blocks == 0 || !outputs.is_multiple_of(LANES) {
            return None;
        }
        let mut tiles = vec![Tile::default(); outputs / LANES * blocks];
        let stored = bytes.as_chunks::<BLOCK_BYTES>().0.chunks(LANES * blocks);
        parallel::for_each(tiles.chunks_mut(blocks).zip(stored), |(strip, stored)| {
            for (lane, output) in stored.chunks(blocks).enumerate() {
                strip.iter_mut().zip(output).for_each(|(tile, block)| tile.set(lane, block));
            }
        });
        Some(Self { simd, tiles, blocks })
    }

    /// One row of outputs for each row of `inputs`.
    pub(crate) fn apply(&self, inputs: &[f32]) -> Vec<f32> {
        let (simd, blocks) = (self.simd, self.blocks);
        let rounded: Vec<_> = inputs.as_chunks().0.iter().map(|it| round(simd, it)).collect();
        let (rows, strips) = (rounded.len() / blocks, self.tiles.len() / blocks);

        let mut by_strip = vec![[0.0; LANES]; strips * rows];
        let tiles = self.tiles.chunks(blocks * STRIPS_PER_JOB);
        parallel::for_each(
            tiles.zip(by_strip.chunks_mut(rows * STRIPS_PER_JOB)),
            |(tiles, out)| {
                for (strip, out) in tiles.chunks(blocks).zip(out.chunks_mut(rows)) {
                    let (many, rest) = rounded.split_at(rows / ROWS * ROWS * blocks);
                    let (of_many, of_rest) = out.as_chunks_mut::<ROWS>();
                    for (out, inputs) in of_many.iter_mut().zip(many.chunks(ROWS * blocks)) {
                        *out = multiply(simd, strip, inputs);
                    }
                    for (out, input) in of_rest.iter_mut().zip(rest.chunks(blocks)) {
                        [*out] = multiply(simd, strip, input);
                    }
                }
            },
        );
        let by_row = (0..rows).flat_map(|row| by_strip[row..].iter().step_by(rows));
        by_row.copied().collect::<Vec<_>>().into_flattened()
    }
}

impl Tile {
    /// A stored block is two halves, twelve bytes of scales and mins, and then the nibbles.
    fn set(&mut self, lane: usize, block: &[u8; BLOCK_BYTES]) {
        self.scale_unit[lane] = f16::from_le_bytes([block[0], block[1]]).to_f32();
        self.min_unit[lane] = f16::from_le_bytes([block[2], block[3]]).to_f32();
        for group in 0..4 {
            // The last four groups keep their top two bits above those of the first four.
            let [scale, min, low] = [4, 8, 12].map(|start| block[start + group]);
            self.scales[group][lane] = scale & 63;
            self.scales[group + 4][lane] = (low & 15) | (scale >> 6 << 4);
            self.mins[group / 2][lane][group % 2] = min & 63;
            self.mins[group / 2 + 2][lane][group % 2] = (low >> 4) | (min >> 6 << 4);
        }
        for (vector, run) in
            self.quants.as_flattened_mut().iter_mut().zip(block[16..].as_chunks().0)
        {
            vector[lane] = *run;
        }
    }
}

fn round(simd: V3, inputs: &[f32; BLOCK]) -> Rounded {
    simd.vectorize(
        #[inline(always)]
        || {
            // The bits of a positive float are ordered as the float is, and vectorise better.
            let largest =
                f32::from_bits(inputs.iter().fold(0, |top, x| x.abs().to_bits().max(top)));
            let factor = if largest > 0.0 { 127.0 / largest } else { 0.0 };
            // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
            let bytes: [i8; BLOCK] =
                array::from_fn(|at| (inputs[at] * factor + 12_582_912.0).to_bits() as i8);
            let groups = bytes.as_chunks::<32>().0;
            let sums: [i16; 8] = array::from_fn(|at| groups[at].iter().map(|&q| q as i16).sum());
            Rounded { runs: cast(bytes), sums: cast(sums), unit: largest / 127.0 }
        },
    )
}

/// The eight outputs of `strip` for each of the `R` rows in `inputs`.
fn multiply<const R: usize>(simd: V3, strip: &[Tile], inputs: &[Rounded]) -> [[f32; LANES]; R] {
    simd.vectorize(
        #[inline(always)]
        || {
            let V3 { avx, fma, .. } = simd;
            let mut totals = [avx._mm256_setzero_ps(); R];
            for (at, tile) in strip.iter().enumerate() {
                let rows: [&Rounded; R] = array::from_fn(|row| &inputs[row * strip.len() + at]);
                let (scaled, mins) = (scaled_sums(simd, tile, rows), min_sums(simd, tile, rows));
                for row in 0..R {
                    let [scale_unit, min_unit]: [__m256; 2] =
                        cast([tile.scale_unit, tile.min_unit]);
                    let sum = avx._mm256_mul_ps(avx._mm256_cvtepi32_ps(scaled[row]), scale_unit);
                    let sum =
                        fma._mm256_fnmadd_ps(avx._mm256_cvtepi32_ps(mins[row]), min_unit, sum);
                    let unit = avx._mm256_set1_ps(rows[row].unit);
                    totals[row] = fma._mm256_fmadd_ps(sum, unit, totals[row]);
                }
            }
            totals.map(cast)
        },
    )
}

/// The sum of `scale * q * input` over a tile.
#[inline(always)]
fn scaled_sums<const R: usize>(simd: V3, tile: &Tile, rows: [&Rounded; R]) -> [__m256i; R] {
    let V3 { avx, avx2, sse2, .. } = simd;
    let nibble = avx._mm256_set1_epi8(15);
    let mut sums = [avx._mm256_setzero_si256(); R];
    for group in 0..8 {
        // Each lane adds up 16 products of at most 15 * 127, which an `i16` holds.
        let mut dots = [avx._mm256_setzero_si256(); R];
        let shift = sse2._mm_cvtsi32_si128(group as i32 % 2 * 4);
        for run in 0..8 {
            let both = avx2._mm256_srl_epi16(cast(tile.quants[group / 2][run]), shift);
            let quants = avx2._mm256_and_si256(both, nibble);
            for row in 0..R {
                let inputs = avx._mm256_set1_epi32(rows[row].runs[group][run]);
                let products = avx2._mm256_maddubs_epi16(quants, inputs);
                dots[row] = avx2._mm256_add_epi16(dots[row], products);
            }
        }
        let scales = cast([tile.scales[group], [0; LANES]]);
        let scales = avx2._mm256_cvtepu8_epi16(sse2._mm_unpacklo_epi8(scales, scales));
        for row in 0..R {
            sums[row] = avx2._mm256_add_epi32(sums[row], avx2._mm256_madd_epi16(dots[row], scales));
        }
    }
    sums
}

/// The sum of `min * input` over a tile.
#[inline(always)]
fn min_sums<const R: usize>(simd: V3, tile: &Tile, rows: [&Rounded; R]) -> [__m256i; R] {
    let V3 { avx, avx2, .. } = simd;
    let mut sums = [avx._mm256_setzero_si256(); R];
    for pair in 0..4 {
        let mins = avx2._mm256_cvtepu8_epi16(cast(tile.mins[pair]));
        for row in 0..R {
            let inputs = avx._mm256_set1_epi32(rows[row].sums[pair]);
            sums[row] = avx2._mm256_add_epi32(sums[row], avx2._mm256_madd_epi16(mins, inputs));
        }
    }
    sums
}
