//! The files that a run leaves, all rendered from the report.

mod escape;
mod junit;
mod page;

use std::error::Error;
use std::path::Path;

use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use page::Page;

use super::Report;
use crate::files::{InputError, staged};

impl Report {
    /// `report.json` comes last, so that whatever it names is already there.
    pub fn write(&mut self, out: &Path) -> Result<(), InputError> {
        self.save_failures(out, "failures")?;
        for (name, text) in self.files().map_err(|error| InputError::at(out, error))? {
            let path = out.join(name);
            staged(out, &format!("{}\n", text.trim_end()))
                .and_then(|file| Ok(file.persist(&path)?))
                .map_err(|error| InputError::at(&path, error))?;
        }
        Ok(())
    }

    fn files(&self) -> Result<[(&'static str, String); 4], Box<dyn Error>> {
        let page = Page::of(self);
        Ok([
            ("junit.xml", junit::of(self).to_string()?),
            ("report.md", markdown().render_str(include_str!("report.md"), &page)?),
            ("report.html", html()?.render_str(include_str!("report.html"), &page)?),
            ("report.json", serde_json::to_string_pretty(self)?),
        ])
    }
}

/// The formatter sees every value that a template prints, so a template cannot forget to escape.
fn html() -> Result<Environment<'static>, minijinja::Error> {
    let mut templates = environment(AutoEscape::Html);
    templates.set_formatter(escape::html);
    templates.add_filter("block", escape::html_block);
    templates.add_filter("sentence", escape::html_sentence);
    templates.add_template("report.css", include_str!("report.css"))?;
    Ok(templates)
}

fn markdown() -> Environment<'static> {
    let mut templates = environment(AutoEscape::Custom("markdown"));
    templates.set_formatter(escape::markdown);
    templates.add_filter("block", escape::markdown_block);
    templates.add_filter("code", escape::markdown_code);
    templates
}

fn environment(escape: AutoEscape) -> Environment<'static> {
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(move |_| escape);
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.add_function("counted", crate::text::counted);
    templates
}
