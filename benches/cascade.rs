//! OpenCV's cascades, on made-up models whose stages each pass about half of the windows.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use waldvision::cascade::{Cascade, Hit, Options, group};
use waldvision::image::{ImageView, Integrals, Layout};
use waldvision::{Deadline, threads};

fn xml(haar: bool) -> String {
    let (mut random, mut stages, mut features) =
        (Pcg64Mcg::seed_from_u64(0), String::new(), String::new());
    let mut count = 0;
    for stage in 0..16 {
        stages += "<_><stageThreshold>0.</stageThreshold><weakClassifiers>";
        for _ in 0..if haar { 9 + 8 * stage } else { 3 + stage / 4 * 2 } {
            let [x, y, w, h] = [0..6, 0..6, 1..7, 1..7].map(|range| random.random_range(range));
            let test = if haar {
                features += &format!(
                    "<_><rects><_>{x} {y} {} {h} -1.</_><_>{x} {y} {w} {h} 2.</_></rects></_>",
                    2 * w
                );
                "0.".to_owned()
            } else {
                features += &format!("<_><rect>{x} {y} {w} {h}</rect></_>");
                [0; 8].map(|_| random.random::<i32>().to_string()).join(" ")
            };
            let leaf = if random.random() { 1 } else { -1 };
            stages += &format!(
                "<_><internalNodes>0 -1 {count} {test}</internalNodes><leafValues>{leaf} {}</leafValues></_>",
                -leaf
            );
            count += 1;
        }
        stages += "</weakClassifiers></_>";
    }
    let (kind, categories) = if haar { ("HAAR", 0) } else { ("LBP", 256) };
    format!(
        "<opencv_storage><c><stageType>BOOST</stageType><featureType>{kind}</featureType>
        <width>24</width><height>24</height>
        <featureParams><maxCatCount>{categories}</maxCatCount></featureParams>
        <stages>{stages}</stages><features>{features}</features></c></opencv_storage>"
    )
}

fn cascades(criterion: &mut Criterion) {
    threads::set_count(1).unwrap();
    let pixels = support::clutter(640, 480, 1);
    let image = ImageView::new(&pixels, 640, 480, Layout::Gray).unwrap();
    for (name, xml) in [("haar", xml(true)), ("lbp", xml(false))] {
        let load = || Cascade::from_xml(xml.as_bytes()).unwrap();
        criterion.bench_function(&format!("{name}/load"), |bencher| bencher.iter(load));
        let cascade = load();
        criterion.bench_function(&format!("{name}/640x480"), |bencher| {
            bencher.iter(|| cascade.detect(image, &Options::default(), &Deadline::default()))
        });
    }
    criterion.bench_function("integral images", |bencher| {
        bencher.iter(|| Integrals::<u64>::of(image, true, true))
    });
    let hits: Vec<_> = (0..2000)
        .map(|i| Hit { rect: [i * 37 % 600, i * 91 % 440, 40, 40], count: 1, weight: 0.0 })
        .collect();
    criterion.bench_function("group 2000 windows", |bencher| {
        bencher.iter(|| group(hits.clone(), 3, 0.2))
    });
}

criterion_group!(benches, cascades);
criterion_main!(benches);
