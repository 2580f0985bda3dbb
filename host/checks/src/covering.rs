//! Chooses rows of values so that every pair of them comes together in few rows.

use foldhash::HashSet;

/// A factor's position, and that of one of its levels.
pub type Choice = (usize, usize);
/// A level for each factor.
pub type Row = Vec<usize>;

pub struct Covering {
    /// How many levels each factor has.
    levels: Vec<usize>,
    /// A row that works.
    pub base: Row,
    covered: HashSet<[Choice; 2]>,
    /// Choices that are refused together, when all else is as in the base.
    refused: Vec<Vec<Choice>>,
}

fn pair(a: Choice, b: Choice) -> [Choice; 2] {
    [a.min(b), a.max(b)]
}

impl Covering {
    pub fn new(levels: Vec<usize>, base: Row) -> Self {
        let mut covering = Self { levels, base: base.clone(), covered: HashSet::default(), refused: vec![] };
        covering.cover(&base);
        covering
    }

    pub fn cover(&mut self, row: &Row) {
        for first in row.iter().copied().enumerate() {
            self.covered.extend(row.iter().copied().enumerate().skip(first.0 + 1).map(|second| [first, second]));
        }
    }

    pub fn changes(&self, row: &Row) -> Vec<Choice> {
        row.iter().copied().enumerate().filter(|(factor, level)| self.base[*factor] != *level).collect()
    }

    pub fn refuse(&mut self, row: &Row) {
        self.refused.push(self.changes(row));
    }

    fn is_refused(&self, row: &Row) -> bool {
        self.refused
            .iter()
            .any(|choices| !choices.is_empty() && choices.iter().all(|(factor, level)| row[*factor] == *level))
    }

    fn choices(&self) -> impl Iterator<Item = Choice> + Clone {
        self.levels.iter().enumerate().flat_map(|(factor, count)| (0..*count).map(move |level| (factor, level)))
    }

    fn with(&self, [first, second]: [Choice; 2]) -> Row {
        let mut row = self.base.clone();
        (row[first.0], row[second.0]) = (first.1, second.1);
        row
    }

    /// The pairs that have been in no accepted row, and aren't known to be refused.
    pub fn open(&self) -> impl Iterator<Item = [Choice; 2]> {
        let with_later =
            |first: Choice| self.choices().filter(move |other| other.0 > first.0).map(move |other| [first, other]);
        self.choices()
            .flat_map(with_later)
            .filter(|one| !self.covered.contains(one) && !self.is_refused(&self.with(*one)))
    }

    /// A row with the first open pair, and as many others as can be had. That pair counts as tried from now on.
    pub fn next(&mut self) -> Option<Row> {
        let seed = self.open().next()?;
        let mut row = self.with(seed);
        let mut settled = seed.to_vec();
        for factor in (0..row.len()).filter(|factor| seed.iter().all(|choice| choice.0 != *factor)) {
            let worth = |level: &usize| {
                let mut other = row.clone();
                other[factor] = *level;
                let is_open =
                    |choice: &Choice| choice.0 != factor && !self.covered.contains(&pair(*choice, (factor, *level)));
                // What is open beside factors that are yet to be settled breaks a tie.
                let gains =
                    (settled.iter().filter(|choice| is_open(choice)).count(), self.choices().filter(is_open).count());
                (!self.is_refused(&other), gains, *level == self.base[factor])
            };
            row[factor] = (0..self.levels[factor]).max_by_key(worth).unwrap_or(row[factor]);
            settled.push((factor, row[factor]));
        }
        self.covered.insert(seed);
        Some(row)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_that_can_be_is_in_some_row_and_the_rows_are_few() {
        let levels = vec![2, 2, 3, 4, 2, 5, 2, 3, 2, 2];
        let mut covering = Covering::new(levels.clone(), vec![0; levels.len()]);
        let mut forbidden = vec![0; levels.len()];
        (forbidden[0], forbidden[1]) = (1, 1);
        covering.refuse(&forbidden);
        let mut rows = vec![covering.base.clone()];
        while let Some(row) = covering.next() {
            covering.cover(&row);
            rows.push(row);
        }
        for first in covering.choices() {
            for second in covering.choices().filter(|second| second.0 > first.0) {
                let is_there = rows.iter().any(|row| row[first.0] == first.1 && row[second.0] == second.1);
                assert_eq!(is_there, [first, second] != [(0, 1), (1, 1)], "{first:?} {second:?}");
            }
        }
        assert!(rows.len() <= 30, "{}", rows.len());
    }
}
