//! Written for this project. Given and family names are combined at random, so they stand for nobody.

pub const GIVEN: &[&str] = &[
    "Ada", "Amara", "Anders", "Bea", "Carlos", "Chiara", "Dmitri", "Elif", "Farid", "Grace", "Hana", "Ines", "Jonas",
    "Kenji", "Leila", "Li", "Marta", "Nadia", "Omar", "Priya", "Rafael", "Sofia", "Tomas", "Wanjiru", "Yusuf", "Zoe",
];
pub const FAMILY: &[&str] = &[
    "Abara",
    "Bauer",
    "Costa",
    "Dubois",
    "Eriksen",
    "Fischer",
    "Garcia",
    "Haddad",
    "Ivanov",
    "Jensen",
    "Kaya",
    "Lindqvist",
    "Moreau",
    "Nakamura",
    "Ng",
    "Okafor",
    "Petrov",
    "Quinn",
    "Rossi",
    "Silva",
    "Tanaka",
    "Varga",
    "Walsh",
    "Yilmaz",
];
pub const STREETS: &[&str] =
    &["Alder", "Bridge", "Chapel", "Harbour", "Linden", "Market", "Mill", "Orchard", "Station", "Willow"];
pub const STREET_KINDS: &[&str] = &["Street", "Road", "Lane", "Avenue"];
pub const CITIES: &[&str] =
    &["Austin", "Bergen", "Cork", "Graz", "Kyoto", "Leeds", "Lyon", "Nairobi", "Ottawa", "Porto", "Pune", "Valencia"];
pub const COUNTRIES: &[&str] =
    &["Canada", "France", "Germany", "India", "Japan", "Kenya", "Norway", "Portugal", "Spain"];
pub const COUNTRY_CODES: &[&str] = &["CA", "FR", "DE", "IN", "JP", "KE", "NO", "PT", "ES", "US", "GB"];
pub const TRADES: &[&str] = &["Books", "Foods", "Logistics", "Optics", "Software", "Textiles"];
pub const JOBS: &[&str] = &["Accountant", "Designer", "Engineer", "Librarian", "Nurse", "Teacher"];
pub const ADJECTIVES: &[&str] = &["Amber", "Quiet", "Northern", "Little", "Bright", "Winter", "Hidden", "Silver"];
pub const NOUNS: &[&str] = &["Garden", "Harbour", "Atlas", "Meadow", "Compass", "River", "Kettle", "Archive"];
/// Reserved for documentation by RFC 2606.
pub const DOMAINS: &[&str] = &["example.com", "example.org", "example.net"];
pub const AREA_CODES: &[&str] = &["202", "212", "312", "415", "617"];
