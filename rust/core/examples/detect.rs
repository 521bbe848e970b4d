//! Runs a detector that Python saved on a binary 8-bit PGM, with the model's own settings.
//! Prints `left top right bottom score` for each box, best first.

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use waldvision::detect::{Model, Options};
use waldvision::image::{ImageView, Layout};
use zune_ppm::PPMDecoder;
use zune_ppm::zune_core::bytestream::ZCursor;
use zune_ppm::zune_core::colorspace::ColorSpace;

fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))
}

fn run() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [model, image] = &arguments[..] else { return Err("usage: detect MODEL IMAGE.pgm".into()) };
    let model = Model::from_bytes(&read(model)?)?;

    let mut decoder = PPMDecoder::new(ZCursor::new(read(image)?));
    let decoded = decoder.decode().map_err(|error| format!("{}: {error:?}", image.display()))?;
    let (Some(pixels), Some(ColorSpace::Luma), Some((width, height))) =
        (decoded.u8(), decoder.colorspace(), decoder.dimensions())
    else {
        return Err(format!("{} is not an 8-bit grey image", image.display()).into());
    };
    let image = ImageView::new(&pixels, width, height, Layout::Gray)?;

    let mut out = std::io::stdout().lock();
    for found in model.detect(image, &Options::default())?.objects {
        let [left, top, right, bottom]: [f64; 4] = found.rect.into();
        writeln!(out, "{left} {top} {right} {bottom} {}", found.score)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("{}", error.to_string().trim_end());
    ExitCode::FAILURE
}
