//! What a place is for, and a value of that sort.

use restest_sdk::{Question, Random};

use crate::lists::*;

#[derive(Clone, Copy)]
pub enum Topic {
    GivenName,
    FamilyName,
    FullName,
    Username,
    Email,
    Phone,
    Street,
    City,
    Postcode,
    Country,
    CountryCode,
    Company,
    Job,
    Website,
    Birthday,
    Title,
    Sentence,
}

/// By how a name ends, once it is in lower case with nothing between its words. The first that fits wins.
const ENDINGS: &[(&[&str], Topic)] = &[
    (&["firstname", "givenname", "forename", "middlename"], Topic::GivenName),
    (&["lastname", "familyname", "surname"], Topic::FamilyName),
    (&["username", "login", "nickname", "handle"], Topic::Username),
    (&["email", "emailaddress", "emails"], Topic::Email),
    (&["phone", "phonenumber", "mobile", "fax"], Topic::Phone),
    (&["street", "address", "addressline", "addressline1", "address1", "streetname"], Topic::Street),
    (&["city", "town", "cityname"], Topic::City),
    (&["zip", "zipcode", "postcode", "postalcode"], Topic::Postcode),
    (&["countrycode"], Topic::CountryCode),
    (&["country", "countryname"], Topic::Country),
    (&["company", "companyname", "employer", "organisation", "organization", "publisher"], Topic::Company),
    (&["jobtitle", "occupation", "profession"], Topic::Job),
    (&["website", "homepage"], Topic::Website),
    (&["birthday", "birthdate", "dateofbirth", "dob"], Topic::Birthday),
    (
        &["fullname", "displayname", "customername", "contactname", "ownername", "authorname", "holdername"],
        Topic::FullName,
    ),
    (&["title", "subject", "label"], Topic::Title),
    (&["description", "comment", "summary", "note", "bio", "text"], Topic::Sentence),
];
/// Names that end like one of those, and mean something else.
const FALSE_FRIENDS: [&str; 6] = ["ipaddress", "macaddress", "capacity", "velocity", "opacity", "context"];
const PEOPLE: [&str; 11] =
    ["user", "author", "customer", "owner", "person", "people", "contact", "employee", "member", "patient", "student"];

impl Topic {
    pub fn of(question: &Question<'_>, format: Option<&str>) -> Option<Self> {
        let name: String =
            question.name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
        let by_name = ENDINGS
            .iter()
            .find(|(endings, _)| endings.iter().any(|ending| name.ends_with(ending)))
            .map(|(_, topic)| *topic);
        let is_about_people = || {
            PEOPLE.iter().any(|word| format!("{}{}", question.operation, question.place).to_lowercase().contains(word))
        };
        match (format, by_name) {
            (Some("email" | "idn-email"), _) => Some(Self::Email),
            (Some("uri" | "url"), _) => Some(Self::Website),
            (Some("phone"), _) => Some(Self::Phone),
            (Some("date"), Some(Self::Birthday)) => Some(Self::Birthday),
            (Some(_), _) => None,
            // An identifier in a path must name something that exists.
            _ if question.location == restest_sdk::Location::Path
                || FALSE_FRIENDS.iter().any(|word| name.ends_with(word)) =>
            {
                None
            }
            (None, None) if name == "name" => Some(if is_about_people() { Self::FullName } else { Self::Title }),
            (None, topic) => topic,
        }
    }

    /// `short` asks for the shorter form, where there is one.
    pub fn value(self, short: bool, random: &mut dyn Random) -> String {
        let number = random.below(10_000);
        let mut one = |list: &[&'static str]| random.pick(list).copied().unwrap_or_default();
        match self {
            Self::GivenName => one(GIVEN).into(),
            Self::FamilyName => one(FAMILY).into(),
            Self::FullName if short => one(GIVEN).into(),
            Self::FullName => [one(GIVEN), " ", one(FAMILY)].concat(),
            // These must usually be unique, hence the number.
            Self::Username => {
                format!("{}{}{number}", one(GIVEN), if short { "" } else { one(FAMILY) }).to_ascii_lowercase()
            }
            Self::Email if short => format!("{}{}@{}", one(GIVEN), number % 100, one(DOMAINS)).to_ascii_lowercase(),
            Self::Email => format!("{}.{}{number}@{}", one(GIVEN), one(FAMILY), one(DOMAINS)).to_ascii_lowercase(),
            // 555-0100 to 555-0199 are kept for fiction.
            Self::Phone => format!(
                "{}{}55501{:02}",
                if short || number % 4 == 0 { "" } else { "+1" },
                one(AREA_CODES),
                number % 100
            ),
            Self::Street => format!("{} {} {}", 1 + number % 200, one(STREETS), one(STREET_KINDS)),
            Self::City => one(CITIES).into(),
            Self::Postcode => (10_000 + number * 8).to_string(),
            Self::Country if !short => one(COUNTRIES).into(),
            Self::Country | Self::CountryCode => one(COUNTRY_CODES).into(),
            Self::Company => [one(ADJECTIVES), " ", one(TRADES)].concat(),
            Self::Job => one(JOBS).into(),
            Self::Website => {
                format!("https://{}/{}", one(DOMAINS), if short { "" } else { one(NOUNS) }).to_ascii_lowercase()
            }
            Self::Birthday => format!("{}-{:02}-{:02}", 1950 + number % 55, 1 + number % 12, 1 + number % 28),
            Self::Title | Self::Sentence if short => one(NOUNS).into(),
            Self::Title => [one(ADJECTIVES), " ", one(NOUNS)].concat(),
            Self::Sentence => format!("Ask {} about the {} {}.", one(GIVEN), one(ADJECTIVES), one(NOUNS)),
        }
    }
}
