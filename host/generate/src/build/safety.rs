//! Mends a case that could change what the run didn't make, by meeting each objection in turn.

use restest_model::{Effect, is_id_name};
use restest_ownership::{Need, Objection};
use restest_plugin_api::{Case, Intent, Location, Origin, Random, Value};
use restest_wire::place::{Place, Root, Step, after};

use super::{Builder, Repair};

const MOST_REPAIRS: usize = 60;

impl Repair<'_> {
    fn keeps(self, place: &str) -> bool {
        self.kept.iter().any(|kept| after(place, kept).is_some())
    }
}

impl Builder {
    /// An error says why the case must not be sent.
    pub fn make_safe(
        &self,
        operation: usize,
        case: &mut Case,
        repair: Repair<'_>,
        random: &mut dyn Random,
    ) -> Result<(), &'static str> {
        let mut path_repairs = 0;
        for repairs in 0.. {
            let objection = self.ownership.borrow().objection(operation, case);
            let Some(objection) = objection else { break };
            let is_met = match objection.need {
                _ if repairs == MOST_REPAIRS => false,
                Need::OwnAddress(gap) => {
                    path_repairs += 1;
                    self.readdress(operation, case, gap, path_repairs, repair, random)
                }
                _ => self.meet(operation, case, &objection, repair, random),
            };
            if !is_met {
                return Err(objection.reason);
            }
            if case.intent == Intent::Acceptable && case.change.is_none() {
                case.intent = Intent::Unknown;
            }
        }
        self.memory
            .borrow()
            .headers
            .renew_conditions(operation, case, |place| repair.kept.iter().any(|kept| kept.eq_ignore_ascii_case(place)));
        Ok(())
    }

    fn set_path(&self, operation: usize, case: &mut Case, path: &[Value], origin: &Origin) {
        for (gap, value) in self.api.operations[operation].parameters.iter().zip(path) {
            let value = self.api.schemas[gap.schema].types.coerce(value.clone());
            Root { location: Location::Path, name: gap.name.clone() }.set(case, "", value);
            case.origins.insert(gap.place.clone(), origin.clone());
        }
    }

    fn readdress(
        &self,
        operation: usize,
        case: &mut Case,
        gap: usize,
        attempt: usize,
        repair: Repair<'_>,
        random: &mut dyn Random,
    ) -> bool {
        let model = self.memory.borrow().model.clone();
        let chain = &model.operations[operation].chain;
        let gaps = &self.api.operations[operation].parameters[..chain.len()];
        let may_create = model.may_put_new(operation) && gap + 1 == chain.len();
        if may_create && !case.parameters.iter().any(|p| p.name == gaps[gap].name && p.value.is_string()) {
            self.ownership.borrow_mut().ask_if_free(operation, case);
        }
        let is_fixed = repair.only_names || gaps.iter().any(|gap| repair.keeps(&gap.place));
        // A PUT may create as well as replace, and both should be tried.
        let wants_own = !is_fixed && (attempt == 2 || attempt == 1 && !(may_create && random.chance(0.5)));
        if wants_own {
            let ownership = self.ownership.borrow();
            let own = chain.iter().rev().map(|kind| ownership.addresses(*kind)).find(|known| !known.is_empty());
            if let Some((path, made_in)) = random.pick(own.as_deref().unwrap_or_default()) {
                self.set_path(operation, case, path, &Origin::new("observed", Some(*made_in)));
                return true;
            }
        }
        let was_made_up = case.origins.get(&gaps[gap].place).is_some_and(|origin| &*origin.source == "random");
        if attempt > 3 || repair.keeps(&gaps[gap].place) || (repair.only_names && !was_made_up) {
            return false;
        }
        if let Some(name) = self.fresh_value(operation, &gaps[gap].place, false, random) {
            Root { location: Location::Path, name: gaps[gap].name.clone() }.set(case, "", name);
            case.origins.insert(gaps[gap].place.clone(), Origin::new("random", None));
            return true;
        }
        if !may_create {
            return false;
        }
        let mut ownership = self.ownership.borrow_mut();
        let free = ownership.free_addresses(chain[gap]).next().map(<[Value]>::to_vec);
        match free.filter(|_| !gaps.iter().any(|gap| repair.keeps(&gap.place))) {
            Some(path) => self.set_path(operation, case, &path, &Origin::new("random", None)),
            None => {
                if case.parameter(Location::Path, &gaps[gap].name).is_some_and(Value::is_string) {
                    ownership.ask_if_free(operation, case);
                }
                return false;
            }
        }
        true
    }

    /// One of the run's own things, in a form that fits a place.
    fn own_name(&self, place: &Place, makers: &[usize], random: &mut dyn Random) -> Option<(Value, Origin)> {
        let wants_id = is_id_name(place.to_string().rsplit('.').next().unwrap_or_default());
        let mut names = self.ownership.borrow().names(makers, wants_id);
        random.shuffle(&mut names);
        names.into_iter().find_map(|(name, made_in)| {
            let name = place.schema().map_or(name.clone(), |id| self.api.schemas[id].types.coerce(name));
            let fits = place.schema().is_none_or(|id| self.api.schemas.accepts(id, &name));
            fits.then(|| (name, Origin::new("observed", Some(made_in))))
        })
    }

    fn meet(
        &self,
        operation: usize,
        case: &mut Case,
        objection: &Objection,
        repair: Repair<'_>,
        random: &mut dyn Random,
    ) -> bool {
        let declared = &self.api.operations[operation];
        if let Need::Selector(written, makers) = &objection.need {
            let is_its_root = |kept: &String| after(written, kept).is_some();
            let is_changed = case.change.as_ref().is_some_and(|change| is_its_root(&change.place));
            let place = Place::parse(&self.api, declared, written).ok().filter(|_| !repair.only_names && !is_changed);
            let Some(place) = place else { return false };
            let Some((name, origin)) = self.own_name(&place, makers, random) else { return false };
            case.origins.insert(written.clone(), origin);
            return place.set(case, name);
        }
        let Some((root, written, pointer)) = objection.at.as_ref().filter(|(_, place, _)| !repair.keeps(place)) else {
            return false;
        };
        let Ok(place) = Place::parse(&self.api, declared, written) else { return false };
        let is_required = self.is_required(operation, &place);
        let creates = matches!(self.memory.borrow().model.effects[operation], Effect::Creates { .. });
        let fresh = |numbers, random: &mut dyn Random| {
            self.fresh_value(operation, written, numbers, random).map(|value| (value, Origin::new("random", None)))
        };
        let is_mutant_of_the_body = case.change.as_ref().is_some_and(|change| {
            change.place == "body"
                && case.body.as_ref().is_some_and(|body| body.raw.is_none() && body.labelled.is_none())
        });
        let replacement = match &objection.need {
            _ if is_mutant_of_the_body && root.location == Location::Body => return false,
            Need::Fresh => fresh(is_required, random),
            Need::Exactly(value) => {
                let value = place.schema().map_or(value.clone(), |id| self.api.schemas[id].types.coerce(value.clone()));
                let fits = place.schema().is_none_or(|id| self.api.schemas.accepts(id, &value));
                fits.then(|| (value, Origin::new("random", None)))
            }
            _ if repair.only_names => return false,
            Need::MadeBy(makers) => {
                let own = self.own_name(&place, makers, random);
                own.or_else(|| if is_required && !creates { fresh(false, random) } else { None })
            }
            _ => None,
        };
        match replacement {
            Some((value, origin)) => {
                case.origins.insert(written.clone(), origin);
                root.set(case, pointer, value)
            }
            None if (is_required || repair.only_names) && objection.need == Need::Fresh => {
                self.ownership.borrow_mut().note_narrow(operation, written)
            }
            None if repair.only_names => false,
            None => self.drop_optional_holder(operation, case, &place, pointer),
        }
    }

    /// Whether the object or request that holds a place must have it.
    fn is_required(&self, operation: usize, place: &Place) -> bool {
        let schemas = &self.api.schemas;
        match (place.steps.last(), place.schemas.get(place.steps.len().wrapping_sub(1))) {
            (Some(Step::Member(name)), Some(holder)) => {
                schemas.parts(*holder, true).iter().any(|part| schemas[*part].required.contains(name))
            }
            (Some(Step::Member(_)), None) => false,
            (Some(Step::Elements), _) => true,
            (None, _) => {
                let declared = self.api.operations[operation].parameter(place.root.location, &place.root.name);
                declared.is_none_or(|parameter| parameter.required)
            }
        }
    }

    /// Removes a value, or else the nearest thing around it that is optional.
    fn drop_optional_holder(&self, operation: usize, case: &mut Case, place: &Place, pointer: &str) -> bool {
        let (mut holder, mut pointer) = (place.clone(), pointer);
        while self.is_required(operation, &holder) {
            let Some((outer, _)) = pointer.rsplit_once('/') else { return false };
            pointer = outer;
            holder.steps.pop();
            holder.schemas.truncate(holder.steps.len() + 1);
        }
        let written = holder.to_string();
        case.origins.retain(|known, _| after(known, &written).is_none());
        holder.root.remove(case, pointer).is_some()
    }
}
