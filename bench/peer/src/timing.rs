//! tfhe-rs at its default parameters. Each measurement prints a name, CPU seconds and wall seconds.

use std::io;
use std::time::Instant;

use cpu_time::ProcessTime;
use tfhe::boolean::prelude::BinaryBooleanGates;
use tfhe::prelude::*;
use tfhe::{ConfigBuilder, FheInt16, FheInt32, FheInt8};

use crate::Outcome;

fn timed<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let (cpu, wall) = (ProcessTime::now(), Instant::now());
    let result = work();
    println!("{name} {} {}", cpu.elapsed().as_secs_f64(), wall.elapsed().as_secs_f64());
    result
}

/// It waits for each count, so that the caller can take turns with it.
pub fn gates() -> Outcome {
    let (client, server) = tfhe::boolean::gen_keys();
    let one = client.encrypt(true);
    for line in io::stdin().lines() {
        let count: usize = line?.trim().parse()?;
        let start = client.encrypt(false);
        let parity = timed("gates", || (0..count).fold(start, |bit, _| server.xor(&bit, &one)));
        assert_eq!(client.decrypt(&parity), count % 2 == 1);
    }
    Ok(())
}

pub fn integers(layer: Option<(&[i32], &[i32])>) {
    let (client, server) = tfhe::generate_keys(ConfigBuilder::default());
    tfhe::set_server_key(server);

    let (a, b) = (FheInt32::encrypt(1_234_567_890i32, &client), FheInt32::encrypt(-987_654_321i32, &client));
    let sum: i32 = timed("add32", || &a + &b).decrypt(&client);
    assert_eq!(sum, 246_913_569);

    let (a, b) = (FheInt16::encrypt(12_345i16, &client), FheInt16::encrypt(-321i16, &client));
    let product: i16 = timed("mul16", || &a * &b).decrypt(&client);
    assert_eq!(product, 12_345i16.wrapping_mul(-321));

    let Some((weights, biases)) = layer else { return };
    let plain: Vec<i8> = (0..16i32).map(|i| (i * 37 - 100) as i8).collect();
    let inputs: Vec<FheInt8> = plain.iter().map(|&x| FheInt8::encrypt(x, &client)).collect();
    let outputs = timed("dense_16x4", || dense(&inputs, weights, biases));
    for ((output, row), bias) in outputs.iter().zip(weights.chunks(16)).zip(biases) {
        let expected = bias + row.iter().zip(&plain).map(|(w, &x)| w * i32::from(x)).sum::<i32>();
        assert_eq!(FheDecrypt::<i32>::decrypt(output, &client), expected.max(0));
    }
}

/// A product of two bytes fits 16 bits, which halves the work of multiplying.
fn dense(inputs: &[FheInt8], weights: &[i32], biases: &[i32]) -> Vec<FheInt32> {
    let wide: Vec<FheInt16> = inputs.iter().map(|x| FheInt16::cast_from(x.clone())).collect();
    let neuron = |(row, &bias): (&[i32], &i32)| {
        let products = wide.iter().zip(row).map(|(x, &w)| FheInt32::cast_from(x * w as i16));
        FheMax::max(&(products.sum::<FheInt32>() + bias), 0i32)
    };
    weights.chunks(16).zip(biases).map(neuron).collect()
}
