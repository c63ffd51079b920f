//! The ZIP archive that an Office file is.

use std::io::{self, Cursor, Read};

use roxmltree::Document;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::problem::Problem;

/// What a file's parts may unpack to, pictures aside.
const MAX_UNPACKED_MB: u64 = 256;
const MAX_UNPACKED: u64 = MAX_UNPACKED_MB << 20;

pub(crate) struct Archive<'a>(ZipArchive<Cursor<&'a [u8]>>);

/// A reference from one part to another, or to a URL.
pub(crate) struct Relationship {
    pub(crate) id: String,
    /// The last word of its type, such as `header`.
    pub(crate) kind: String,
    pub(crate) target: String,
}

impl<'a> Archive<'a> {
    pub(crate) fn open(file: &'a [u8]) -> Result<Self, Problem> {
        ZipArchive::new(Cursor::new(file)).map(Self).map_err(Problem::damaged)
    }

    /// Refuses a ZIP bomb before any parser meets it. The parts are really unpacked, since the
    /// sizes that an archive declares may be false.
    pub(crate) fn check_size(&mut self) -> Result<(), Problem> {
        let mut left = MAX_UNPACKED;
        for index in 0..self.0.len() {
            let part = self.0.by_index(index).map_err(Problem::damaged)?;
            if [".xml", ".rels", ".bin"].iter().any(|it| part.name_raw().ends_with(it.as_bytes())) {
                let size = io::copy(&mut part.take(left + 1), &mut io::sink());
                let rest = left.checked_sub(size.map_err(Problem::damaged)?);
                left = rest.ok_or(Problem::TooLarge(MAX_UNPACKED_MB))?;
            }
        }
        Ok(())
    }

    /// The text of a part, if there is one of this name.
    pub(crate) fn read(&mut self, name: &str) -> Result<Option<String>, Problem> {
        let part = match self.0.by_name(name) {
            Ok(part) => part,
            Err(ZipError::FileNotFound) => return Ok(None),
            Err(error) => return Err(Problem::damaged(error)),
        };
        if part.size() > MAX_UNPACKED {
            return Err(Problem::TooLarge(MAX_UNPACKED_MB));
        }
        io::read_to_string(part.take(MAX_UNPACKED)).map(Some).map_err(Problem::damaged)
    }

    /// What `read` makes of an XML part, or the default if there is no such part.
    pub(crate) fn parse<T: Default>(
        &mut self,
        name: &str,
        read: impl FnOnce(roxmltree::Node) -> T,
    ) -> Result<T, Problem> {
        let Some(xml) = self.read(name)? else { return Ok(T::default()) };
        let parsed =
            Document::parse(&xml).map_err(|it| Problem::Damaged(format!("{name}: {it}")))?;
        Ok(read(parsed.root_element()))
    }

    /// The references of a part, or with an empty name those of the whole file.
    pub(crate) fn relationships(&mut self, part: &str) -> Result<Vec<Relationship>, Problem> {
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
        self.parse(&format!("{folder}_rels/{name}.rels"), |root| {
            let relationship = |node: roxmltree::Node| {
                Some(Relationship {
                    id: node.attribute("Id")?.to_owned(),
                    kind: node.attribute("Type")?.rsplit('/').next()?.to_owned(),
                    target: node.attribute("Target")?.to_owned(),
                })
            };
            root.children().filter_map(relationship).collect()
        })
    }

    /// The part that an Office file starts from, such as `word/document.xml`.
    pub(crate) fn main_part(&mut self) -> Result<Option<String>, Problem> {
        let main = self.relationships("")?.into_iter().find(|it| it.kind == "officeDocument");
        Ok(main.map(|it| it.target.trim_start_matches('/').to_owned()))
    }
}
