//! A tfhe-rs user, as hwgen sees one: a client with boolean keys, and a peer to be timed.

mod client;
mod timing;

use std::error::Error;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const USAGE: &str = "usage:
  keygen SET CLIENT_KEY SERVER_KEY   SET is one of hwgen's names, such as tfhe-rs
  encrypt CLIENT_KEY CIPHERTEXTS     reads 0s and 1s from standard input
  decrypt CLIENT_KEY CIPHERTEXTS     prints 0s and 1s
  gates                              for each count on standard input, times that many gates
  integers [WEIGHT... BIAS...]       times the integer API; a dense layer takes 64 weights and 4 biases";

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["keygen", set, client_key, server_key] => client::keygen(set, client_key, server_key),
        ["encrypt", client_key, ciphertexts] => client::encrypt(client_key, ciphertexts),
        ["decrypt", client_key, ciphertexts] => client::decrypt(client_key, ciphertexts),
        ["gates"] => timing::gates(),
        ["integers", ref numbers @ ..] if matches!(numbers.len(), 0 | 68) => {
            let numbers = numbers.iter().map(|n| n.parse()).collect::<Result<Vec<i32>, _>>()?;
            timing::integers(numbers.split_at_checked(64));
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            std::process::exit(2)
        }
    }
}
