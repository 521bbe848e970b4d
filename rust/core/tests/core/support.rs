use std::sync::{Mutex, MutexGuard, PoisonError};

use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use waldvision::boost::{Fern, Probe, Test, Window};
use waldvision::detect::{Cascade, Class, Header, Model};

pub const HAAR: &str = include_str!("../seeds/cascade_xml/haar.xml");
pub const CASCADES: [&str; 3] = [
    HAAR,
    include_str!("../seeds/cascade_xml/lbp.xml"),
    include_str!("../seeds/cascade_xml/old.xml"),
];

/// The vector level and the thread count belong to the process, so tests take turns to set them.
pub fn own_settings() -> MutexGuard<'static, ()> {
    static SETTINGS: Mutex<()> = Mutex::new(());
    SETTINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn bytes(random: &mut Pcg64Mcg, len: usize) -> Vec<u8> {
    (0..len).map(|_| random.random()).collect()
}

pub fn random_model(random: &mut Pcg64Mcg, stages: usize) -> Model {
    let size = [(); 2].map(|()| 2 * random.random_range(4..20));
    let window = Window::new(size, true).unwrap();
    let mut probe = || loop {
        let [plane, x, y] = [(); 3].map(|()| random.random_range(0..24));
        if (Probe { plane, x, y }).fits(window) {
            break Probe { plane, x, y };
        }
    };
    let mut fern = |_| Fern([(); 4].map(|()| Test { a: probe(), b: probe(), threshold: 2 }));
    let cascade = Cascade {
        ferns: (0..stages).map(&mut fern).collect(),
        box_ferns: (0..3).map(&mut fern).collect(),
        outputs: (0..stages).map(|_| [(); 16].map(|()| random.random_range(-40..48))).collect(),
        box_outputs: vec![[[(); 16].map(|()| random.random()); 4]; 3],
        reject: vec![-60; stages],
    };
    let class = Class {
        label: "thing".into(),
        window: size,
        object: size.map(|side| side as f64),
        overhang: 0.2,
        min_size: size[0].min(size[1]) as f64,
        max_size: None,
        threshold: -1000.0,
        overlap: 0.3,
        nested: false,
        support: 0.5,
    };
    let header = Header {
        color: true,
        scale_step: 1.3,
        miss_rates: vec![0.1],
        miss_rate: 0.1,
        classes: vec![class],
        info: Default::default(),
    };
    Model::new(header, vec![cascade]).unwrap()
}
