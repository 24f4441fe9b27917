package surface

import "strings"

// What a published schema cannot state, as an output's or a portable one, is put
// into its description in these words.

// SayKeyword words a constraint, given the text of its value.
func SayKeyword(keyword, value string) string {
	switch keyword {
	case "format":
		return "Format: " + value + "."
	case "pattern":
		return "Pattern: " + value
	}
	return keyword + ": " + value + "."
}

// SayValues words an enum, given the JSON of its values.
func SayValues(values []string) string { return "Values: " + strings.Join(values, ", ") + "." }

// SayChoice words a union, given a sketch of each alternative.
func SayChoice(sketches []string) string { return "One of: " + strings.Join(sketches, "; ") + "." }
