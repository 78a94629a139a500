/// A kind of line: one that has `phrase` in it and that `accepts` agrees to. A phrase holds no
/// quote mark and no run of spaces, since pasting changes both.
#[derive(Clone, Copy)]
pub struct Signature {
    pub phrase: &'static str,
    pub(crate) accepts: fn(&str) -> bool,
}

impl Signature {
    pub(crate) const fn new(phrase: &'static str) -> Self {
        Self { phrase, accepts: |_| true }
    }

    pub(crate) const fn only_if(phrase: &'static str, accepts: fn(&str) -> bool) -> Self {
        Self { phrase, accepts }
    }

    pub fn matches(&self, line: &str) -> bool {
        line.contains(self.phrase) && (self.accepts)(line)
    }
}
