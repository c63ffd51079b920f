//! A layer that multiplies by a matrix of weights.

use std::sync::Arc;

use candle_core::quantized::{QMatMul, QTensor};
use candle_core::{Device, Module, Result, Tensor};

pub(crate) enum Linear {
    #[cfg(target_arch = "x86_64")]
    Q4K(crate::q4k::Matrix),
    Candle {
        weights: QMatMul,
        width: usize,
    },
}

impl Linear {
    pub(crate) fn new(weights: Arc<QTensor>) -> Result<Self> {
        let width = weights.shape().dim(1)?;
        #[cfg(target_arch = "x86_64")]
        if weights.dtype() == candle_core::quantized::GgmlDType::Q4K
            && let Some(matrix) =
                crate::q4k::Matrix::new(&weights.data()?, weights.shape().dim(0)?, width)
        {
            return Ok(Self::Q4K(matrix));
        }
        Ok(Self::Candle { weights: QMatMul::from_arc(weights)?, width })
    }

    /// One row of outputs for each row of `inputs`.
    pub(crate) fn apply(&self, inputs: &[f32]) -> Result<Vec<f32>> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Q4K(matrix) => Ok(matrix.apply(inputs)),
            Self::Candle { weights, width } => {
                let inputs = Tensor::from_slice(inputs, ((), *width), &Device::Cpu)?;
                weights.forward(&inputs)?.flatten_all()?.to_vec1()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::GgmlDType;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_product_is_that_of_the_dequantised_weights_for_any_shape() {
        let mut rng = StdRng::seed_from_u64(1);
        for (outputs, width, rows) in [(8, 256, 1), (72, 768, 4), (136, 512, 11), (12, 256, 3)] {
            let mut random = |rows: usize| {
                let values = (0..rows * width).map(|at| rng.random_range(-1.0..(at % 99) as f32));
                Tensor::from_iter(values, &Device::Cpu).unwrap().reshape((rows, width)).unwrap()
            };
            let weights = Arc::new(QTensor::quantize(&random(outputs), GgmlDType::Q4K).unwrap());
            let inputs = (random(rows) - 20.0).unwrap();
            let plain = weights.dequantize(&Device::Cpu).unwrap().t().unwrap();
            let flat = |tensor: Tensor| tensor.flatten_all().unwrap().to_vec1::<f32>().unwrap();

            let expected = flat(inputs.matmul(&plain).unwrap());
            let got = Linear::new(weights).unwrap().apply(&flat(inputs)).unwrap();
            let largest = expected.iter().fold(0f32, |top, x| top.max(x.abs()));
            assert_eq!(got.len(), expected.len());
            for (got, expected) in got.iter().zip(expected) {
                assert!((got - expected).abs() < largest / 100.0, "{got} for {expected}");
            }
        }
    }

    #[test]
    fn zeros_give_zeros() {
        let ones = Tensor::ones((8, 256), candle_core::DType::F32, &Device::Cpu).unwrap();
        let layer = Linear::new(QTensor::quantize(&ones, GgmlDType::Q4K).unwrap().into()).unwrap();
        assert_eq!(layer.apply(&[0.0; 256]).unwrap(), [0.0; 8]);
    }
}
