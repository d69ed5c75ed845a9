//! The owner of the data. Its files are tfhe-rs's own types, written by bincode.

use std::{fs, io};

use tfhe::boolean::parameters::*;
use tfhe::boolean::prelude::{Ciphertext, ClientKey};
use tfhe::boolean::server_key::CompressedServerKey;

use crate::Outcome;

fn parameters(set: &str) -> Outcome<BooleanParameters> {
    Ok(match set {
        "tfhe-rs" => DEFAULT_PARAMETERS,
        "tfhe-rs-ks-pbs" => DEFAULT_PARAMETERS_KS_PBS,
        "tfhe-rs-165" => PARAMETERS_ERROR_PROB_2_POW_MINUS_165,
        "tfhe-rs-165-ks-pbs" => PARAMETERS_ERROR_PROB_2_POW_MINUS_165_KS_PBS,
        // Insecure: for fixtures and fast simulation.
        "tfhe-rs-toy" => BooleanParameters {
            lwe_dimension: LweDimension(8),
            glwe_dimension: GlweDimension(1),
            polynomial_size: PolynomialSize(64),
            lwe_noise_distribution: DynamicDistribution::new_gaussian_from_std_dev(StandardDev(
                2f64.powi(-22),
            )),
            ..DEFAULT_PARAMETERS
        },
        "tfhe-rs-toy-ks-pbs" => BooleanParameters {
            encryption_key_choice: EncryptionKeyChoice::Big,
            ..parameters("tfhe-rs-toy")?
        },
        _ => return Err(format!("no parameters are named {set}").into()),
    })
}

pub fn keygen(set: &str, client_path: &str, server_path: &str) -> Outcome {
    let key = ClientKey::new(&parameters(set)?);
    let mut private = fs::OpenOptions::new();
    private.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
    bincode::serialize_into(private.open(client_path)?, &key)?;
    Ok(fs::write(server_path, bincode::serialize(&CompressedServerKey::new(&key))?)?)
}

pub fn encrypt(client_path: &str, path: &str) -> Outcome {
    let key: ClientKey = bincode::deserialize(&fs::read(client_path)?)?;
    let mut ciphertexts: Vec<Ciphertext> = Vec::new();
    for digit in io::read_to_string(io::stdin())?.chars().filter(|c| !c.is_whitespace()) {
        ciphertexts.push(key.encrypt(digit.to_digit(2).ok_or("expected 0s and 1s")? == 1));
    }
    Ok(fs::write(path, bincode::serialize(&ciphertexts)?)?)
}

pub fn decrypt(client_path: &str, path: &str) -> Outcome {
    let key: ClientKey = bincode::deserialize(&fs::read(client_path)?)?;
    let ciphertexts: Vec<Ciphertext> = bincode::deserialize(&fs::read(path)?)?;
    println!("{}", ciphertexts.iter().map(|c| if key.decrypt(c) { '1' } else { '0' }).collect::<String>());
    Ok(())
}
