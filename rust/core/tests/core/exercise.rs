//! What the fuzzers and the mutation tests do with their bytes. Each function panics if the crate
//! misbehaves, and otherwise tells whether the input was accepted.

use std::collections::BTreeMap;

use waldvision::archive::{Archive, Dtype, TensorView};
use waldvision::image::{ImageView, Layout};
use waldvision::{Deadline, cascade, detect};

const WIDTH: usize = 44;
const HEIGHT: usize = 36;

/// Noise, with a black and a white part for the extremes of every sum.
fn pixels() -> Vec<u8> {
    let value = |i: usize| match (i / 3 % WIDTH, i / 3 / WIDTH) {
        (..12, ..12) => 0,
        (..24, ..12) => 255,
        _ => ((i * i).wrapping_mul(2_654_435_761) >> 13) as u8,
    };
    (0..WIDTH * HEIGHT * 3).map(value).collect()
}

/// Reads a file as any archive and as a detector, and scans with it.
pub fn model_file(bytes: &[u8]) -> bool {
    if let Ok(archive) = Archive::from_bytes(bytes) {
        let written = archive.to_bytes().unwrap();
        let again = Archive::from_bytes(&written).unwrap();
        assert_eq!((again.header, again.tensors), (archive.header, archive.tensors));
    }
    let Ok(model) = detect::Model::from_bytes(bytes) else { return false };
    let again = detect::Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!((again.header(), again.cascades()), (model.header(), model.cascades()));

    let pixels = pixels();
    let image = ImageView::new(&pixels, WIDTH, HEIGHT, Layout::Rgb).unwrap();
    // A model may ask for any enlargement. Its work grows with that by design, so it is held to two.
    let classes = &model.header().classes;
    let least = |class: &detect::Class| class.object[0].min(class.object[1]) / 2.0;
    let enlarges = classes.iter().any(|class| class.min_size < least(class));
    let min_size = enlarges.then(|| classes.iter().map(least).fold(1.0, f64::max));
    for found in
        model.detect(image, &detect::Options { min_size, ..Default::default() }).unwrap().objects
    {
        let [left, top, right, bottom]: [f64; 4] = found.rect.into();
        assert!(0.0 <= left && left <= right && right <= WIDTH as f64, "{found:?}");
        assert!(0.0 <= top && top <= bottom && bottom <= HEIGHT as f64, "{found:?}");
        assert!(found.score.is_finite(), "{found:?}");
    }
    assert!(model.score(image, &[[-3.0, 2.0, 30.0, 50.0].into()], 0).unwrap()[0].is_finite());
    true
}

/// A detector's file from its header, a zero byte and its tables. The checksum and the shapes are
/// made to fit, so that changes reach the checks behind them. Each class's tables follow two bytes
/// that count its stages and its box ferns.
pub fn seal(contents: &[u8]) -> Option<Vec<u8>> {
    let (header, rest) = contents.split_at(contents.iter().position(|&byte| byte == 0)?);
    let (header, mut rest) = (str::from_utf8(header).ok()?.trim(), &rest[1..]);
    let fields: serde_json::Value = serde_json::from_str(header).ok()?;
    let (sets, mut tensors) = (fields["miss_rates"].as_array()?.len(), BTreeMap::new());
    for class in 0..fields["classes"].as_array()?.len() {
        let [stages, boxes] = [*rest.split_off_first()?, *rest.split_off_first()?].map(usize::from);
        for (name, dtype, shape) in [
            ("ferns", Dtype::U8, vec![stages, 4, 7]),
            ("outputs", Dtype::I8, vec![stages, 16]),
            ("reject", Dtype::I16, vec![sets, stages]),
            ("box_ferns", Dtype::U8, vec![boxes, 4, 7]),
            ("box_outputs", Dtype::I8, vec![boxes, 4, 16]),
        ] {
            let data = rest.split_off(..shape.iter().product::<usize>() * dtype.bitsize() / 8)?;
            tensors.insert(format!("{class}.{name}"), TensorView::new(dtype, shape, data).unwrap());
        }
    }
    Archive { kind: "waldboost".into(), header: header.into(), tensors }.to_bytes().ok()
}

/// Reads one of OpenCV's cascades, and scans with it.
pub fn cascade_xml(bytes: &[u8]) -> bool {
    let Ok(cascade) = cascade::Cascade::from_xml(bytes) else { return false };
    let pixels = pixels();
    let image = ImageView::new(&pixels, WIDTH, HEIGHT, Layout::Rgb).unwrap();
    let options = cascade::Options { scale_factor: 1.5, min_neighbors: 1, ..Default::default() };
    for hit in cascade.detect(image, &options, &Deadline::default()).unwrap().hits {
        let [x, y, width, height] = hit.rect;
        assert!(x >= 0 && width > 0 && x + width <= WIDTH as i64, "{hit:?}");
        assert!(y >= 0 && height > 0 && y + height <= HEIGHT as i64, "{hit:?}");
    }
    true
}
