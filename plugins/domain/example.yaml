# Lists for the `domain` plugin. A place gets the first that has a value of its type: by name, by format, by type.
# The IBANs and ISBNs were generated for this file: their check digits are right, and their bank and publisher
# codes are made up. The currency and country codes are those of ISO 4217 and ISO 3166.

# A name matches whatever its case and punctuation, and also at the end of a longer one, as in `payeeIban`.
names:
  iban:
    - DE93999999990000000001
    - GB28TEST99999900000002
    - NL15TEST0000000003
    - FR8999999999990000000000404
    - ES0599999999000000000005
  isbn: &isbn ["9789999901017", "9789999902021", "9789999903035", "9789999904049"]
  currency: &currency [EUR, USD, GBP, JPY, CHF]
  currencyCode: *currency
  country: &country [FR, DE, NO, JP, US]
  countryCode: *country
formats:
  isbn: *isbn
# types:
#   integer: [1, 10, 100]
