//! Reads both styles of OpenCV's XML.

use quick_xml::Reader;
use quick_xml::events::Event;

use super::model::{Child, Feature, Model, Node, Stage, Test, Tree, Weighted};
use crate::Result;
use crate::archive::refuse;
use crate::error::ensure;

/// The tree of elements can take dozens of times the memory of its text.
const MAX_BYTES: usize = 64 << 20;
const DEEPEST: usize = 32;
/// OpenCV lowers each stage's threshold by this.
const EPSILON: f32 = 1e-5;

#[derive(Default)]
struct Element {
    name: Vec<u8>,
    text: Vec<u8>,
    children: Vec<Element>,
}

impl Element {
    fn parse(bytes: &[u8]) -> Result<Self> {
        // Only comments hold anything but ASCII.
        let text = String::from_utf8_lossy(bytes);
        let (mut reader, mut open) = (Reader::from_str(&text), vec![Self::default()]);
        let config = reader.config_mut();
        config.expand_empty_elements = true;
        config.trim_text(true);
        loop {
            let (event, depth) = (
                reader
                    .read_event()
                    .map_err(|error| refuse(format!("it is not well-formed XML ({error})")))?,
                open.len(),
            );
            match event {
                Event::Start(tag) => {
                    ensure!(
                        depth > 1 || tag.name().as_ref() == "opencv_storage",
                        Model,
                        "it starts with <{}> and not <opencv_storage>; if it is a saved web page, download the raw file",
                        tag.name().as_ref()
                    );
                    ensure!(depth < DEEPEST, Model, "its elements are nested too deeply");
                    open.push(Self { name: tag.name().as_ref().into(), ..Self::default() });
                }
                Event::Text(text) => open[depth - 1].text.extend(text.bytes().chain(*b" ")),
                Event::End(_) if depth > 1 => {
                    let done = open.remove(depth - 1);
                    if depth == 2 {
                        return Ok(done);
                    }
                    open[depth - 2].children.push(done);
                }
                Event::Eof => {
                    return Err(refuse(if depth > 1 {
                        "it is cut short"
                    } else {
                        "it is not XML"
                    }));
                }
                _ => {}
            }
        }
    }

    fn find(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name.as_bytes())
    }

    fn child(&self, name: &str) -> Result<&Self> {
        self.find(name).ok_or_else(|| refuse(format!("<{name}> is missing")))
    }

    fn word(&self) -> &[u8] {
        self.text
            .trim_ascii()
            .strip_prefix(b"\"")
            .and_then(|rest| rest.strip_suffix(b"\""))
            .unwrap_or(self.text.trim_ascii())
    }

    fn numbers(&self) -> Result<Vec<f64>> {
        let number = |word: &[u8]| {
            let value = str::from_utf8(word).ok().and_then(|word| word.parse::<f64>().ok());
            value.filter(|&value| (value as f32).is_finite()).ok_or_else(|| {
                refuse(format!(
                    "{} is not a finite number",
                    word[..word.len().min(40)].escape_ascii()
                ))
            })
        };
        self.text
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty())
            .map(number)
            .collect()
    }

    fn fixed<const N: usize>(&self) -> Result<[f64; N]> {
        self.numbers()?
            .try_into()
            .map_err(|_| refuse(format!("<{}> must hold {N} numbers", self.name.escape_ascii())))
    }

    fn number(&self, name: &str) -> Result<f64> {
        Ok(self.child(name)?.fixed::<1>()?[0])
    }
}

fn whole(value: f64, what: &str) -> Result<usize> {
    ensure!(
        value.fract() == 0.0 && (0.0..1e9).contains(&value),
        Model,
        "{what} must be a whole number from 0, not {value}"
    );
    Ok(value as usize)
}

fn rect(values: &[f64]) -> Result<[usize; 4]> {
    let side = |i: usize| whole(values[i], "a rectangle's place and size");
    Ok([side(0)?, side(1)?, side(2)?, side(3)?])
}

fn haar_feature(element: &Element, old: bool) -> Result<Feature> {
    let mut rects = Vec::new();
    for (index, entry) in element.child("rects")?.children.iter().enumerate() {
        ensure!(index < 3, Model, "a feature has more than 3 rectangles");
        let values = entry.fixed::<5>()?;
        if !(old && index == 2 && values[4].abs() < f64::from(f32::EPSILON)) {
            rects.push(Weighted { rect: rect(&values)?, weight: values[4] as f32 });
        }
    }
    let tilted = element.find("tilted").is_some() && element.number("tilted")? != 0.0;
    Ok(Feature::Haar { rects, tilted })
}

/// `ignore_children` is how OpenCV reads a file that has only stumps.
fn new_tree(element: &Element, width: usize, ignore_children: bool) -> Result<Tree> {
    let (numbers, leaves) =
        (element.child("internalNodes")?.numbers()?, element.child("leafValues")?.numbers()?);
    ensure!(
        !numbers.is_empty() && numbers.len().is_multiple_of(width),
        Model,
        "a list of nodes has {} numbers, not a multiple of {width}",
        numbers.len()
    );
    ensure!(
        leaves.len() == numbers.len() / width + 1,
        Model,
        "a tree of {} nodes has {} leaves",
        numbers.len() / width,
        leaves.len()
    );
    let child = |value: f64| {
        let index = whole(value.abs(), "a child")?;
        let leaf = || {
            leaves
                .get(index)
                .map(|&leaf| Child::Leaf(leaf as f32))
                .ok_or_else(|| refuse(format!("leaf {index} is out of range")))
        };
        if value > 0.0 { Ok(Child::Node(index)) } else { leaf() }
    };
    let node = |numbers: &[f64]| {
        let [left, right] = if ignore_children { [0.0, -1.0] } else { [numbers[0], numbers[1]] };
        let test = match numbers[3..] {
            [threshold] => Test::Below(threshold as f32),
            _ => Test::Among(std::array::from_fn(|i| numbers[3 + i] as i64 as u32)),
        };
        Ok(Node {
            feature: whole(numbers[2], "a feature's index")?,
            test,
            children: [child(left)?, child(right)?],
        })
    };
    numbers.chunks(width).map(node).collect()
}

fn old_tree(element: &Element, features: &mut Vec<Feature>) -> Result<Tree> {
    let node = |node: &Element| {
        let child = |leaf: &str, inner: &str| match node.find(leaf) {
            Some(_) => Ok(Child::Leaf(node.number(leaf)? as f32)),
            None => whole(node.number(inner)?, "a child").map(Child::Node),
        };
        features.push(haar_feature(node.child("feature")?, true)?);
        let children = [child("left_val", "left_node")?, child("right_val", "right_node")?];
        Ok(Node {
            feature: features.len() - 1,
            test: Test::Below(node.number("threshold")? as f32),
            children,
        })
    };
    element.children.iter().map(node).collect()
}

fn stages(
    root: &Element,
    [threshold, trees]: [&str; 2],
    mut tree: impl FnMut(&Element) -> Result<Tree>,
) -> Result<Vec<Stage>> {
    let mut stage = |stage: &Element| {
        let trees = stage.child(trees)?.children.iter().map(&mut tree).collect::<Result<_>>()?;
        Ok(Stage { threshold: stage.number(threshold)? as f32 - EPSILON, trees })
    };
    let placed = |index: usize, error| match error {
        crate::Error::Model(cause) => refuse(format!("in stage {index}, {cause}")),
        other => other,
    };
    root.child("stages")?
        .children
        .iter()
        .enumerate()
        .map(|(index, element)| stage(element).map_err(|error| placed(index, error)))
        .collect()
}

pub(super) fn read(bytes: &[u8]) -> Result<Model> {
    ensure!(bytes.len() <= MAX_BYTES, Model, "it is over {MAX_BYTES} bytes");
    let storage = Element::parse(bytes)?;
    let root = storage.children.first().ok_or_else(|| refuse("<opencv_storage> is empty"))?;
    let Some(kind) = root.find("stageType") else {
        let size = root
            .find("size")
            .ok_or_else(|| refuse("it has neither <stageType> nor <size>, so it is no cascade"))?
            .fixed::<2>()?;
        let mut features = Vec::new();
        let stages =
            stages(root, ["stage_threshold", "trees"], |tree| old_tree(tree, &mut features))?;
        return Model::new(
            [whole(size[0], "the width")?, whole(size[1], "the height")?],
            features,
            stages,
        );
    };
    ensure!(
        kind.word() == b"BOOST",
        Model,
        "its stageType is {}, not BOOST",
        kind.word().escape_ascii()
    );
    let kind = root.child("featureType")?.word();
    ensure!(
        kind == b"HAAR" || kind == b"LBP",
        Model,
        "its features are {}, and only HAAR and LBP can be run",
        kind.escape_ascii()
    );
    let (categories, width) = if kind == b"HAAR" { (0.0, 4) } else { (256.0, 11) };
    ensure!(
        root.child("featureParams")?.number("maxCatCount")? == categories,
        Model,
        "its maxCatCount must be {categories}"
    );
    let feature = |element: &Element| match width {
        4 => haar_feature(element, false),
        _ => Ok(Feature::Lbp(rect(&element.child("rect")?.fixed::<4>()?)?)),
    };
    let features = root.child("features")?.children.iter().map(feature).collect::<Result<_>>()?;
    let mut trees = root
        .child("stages")?
        .children
        .iter()
        .filter_map(|stage| stage.find("weakClassifiers"))
        .flat_map(|list| &list.children);
    let stumps =
        trees.all(|tree| tree.find("leafValues").is_some_and(|leaves| leaves.fixed::<2>().is_ok()));
    let stages =
        stages(root, ["stageThreshold", "weakClassifiers"], |tree| new_tree(tree, width, stumps))?;
    Model::new(
        [whole(root.number("width")?, "the width")?, whole(root.number("height")?, "the height")?],
        features,
        stages,
    )
}
