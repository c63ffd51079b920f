//! Lays out tiktoken's `o200k_base` as a hash table, which the binary then uses where it lies.
//! Reading the vocabulary at run time would take 0.2 s and 50 MiB.

#[path = "src/model/tokenizer/slots.rs"]
mod slots;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let encoding = tiktoken_rs::o200k_base()?;
    let (mut bytes, mut starts, mut table) = (Vec::new(), vec![0], vec![0; slots::COUNT]);
    // The special tokens come after a gap.
    for (rank, token) in (0..).map_while(|rank| Some((rank, encoding.decode_bytes(&[rank]).ok()?)))
    {
        let (mut places, tag) = slots::of(&token);
        let place = places.find(|place| table[*place] == 0).ok_or("the table is full")?;
        table[place] = tag | (rank + 1);
        bytes.extend(token);
        starts.push(u32::try_from(bytes.len())?);
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let packed = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    fs::write(folder.join("tokens"), bytes)?;
    fs::write(folder.join("starts"), packed(&starts))?;
    fs::write(folder.join("slots"), packed(&table))?;
    Ok(fs::write(folder.join("pattern"), tiktoken_rs::O200K_BASE_PAT_STR)?)
}
