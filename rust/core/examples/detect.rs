//! Runs a detector that Python saved on a binary 8-bit PGM, with the model's own settings.
//! Prints `left top right bottom score` for each box, best first.

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use image::ImageFormat;
use waldvision::detect::{Model, Options};
use waldvision::image::{ImageView, Layout};

fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))
}

fn run() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [model, path] = &arguments[..] else { return Err("usage: detect MODEL IMAGE.pgm".into()) };
    let model = Model::from_bytes(&read(model)?)?;

    let decoded = image::load_from_memory_with_format(&read(path)?, ImageFormat::Pnm)
        .map_err(|error| format!("{}: {error}", path.display()))?;
    let gray = decoded
        .as_luma8()
        .ok_or_else(|| format!("{} is not an 8-bit grey image", path.display()))?;
    let image = ImageView::new(gray, gray.width() as usize, gray.height() as usize, Layout::Gray)?;

    let mut out = std::io::stdout().lock();
    for found in model.detect(image, &Options::default())?.objects {
        let [left, top, right, bottom]: [f64; 4] = found.rect.into();
        writeln!(out, "{left} {top} {right} {bottom} {}", found.score)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}
