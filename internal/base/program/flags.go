package program

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// AddWithVariables adds the flags of from to fs, each set first from its
// variable: LOCKSTEP_CALL_WAIT for --call-wait. A list's variable is plural.
func AddWithVariables(fs, from *flag.FlagSet) error {
	var errs []error
	from.VisitAll(func(f *flag.Flag) {
		variable := "LOCKSTEP_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		l, isList := f.Value.(*list)
		if isList && !strings.HasSuffix(variable, "S") {
			variable += "S"
		}
		// Defined first, so that help shows the default and never a variable's value.
		fs.Var(f.Value, f.Name, f.Usage+" ($"+variable+")")
		if text := os.Getenv(variable); text != "" {
			if err := f.Value.Set(text); err != nil {
				errs = append(errs, Usage(fmt.Errorf("%s: %w", variable, err)))
			}
			if isList {
				l.given = false // the command line replaces it
			}
		}
	})
	return errors.Join(errs...)
}

// List returns a repeatable flag, each use of which may hold several values
// between separators. Its first use replaces what values holds.
func List(values *[]string, separator string) flag.Value {
	return &list{values: values, separator: separator}
}

type list struct {
	values    *[]string
	separator string
	given     bool
}

func (l *list) String() string {
	if l.values == nil {
		return ""
	}
	return strings.Join(*l.values, l.separator)
}

func (l *list) Set(text string) error {
	if !l.given {
		*l.values, l.given = nil, true
	}
	for value := range strings.SplitSeq(text, l.separator) {
		if value = strings.TrimSpace(value); value != "" {
			*l.values = append(*l.values, value)
		}
	}
	if len(*l.values) == 0 {
		return errors.New("the list is empty")
	}
	return nil
}

// Positive returns a flag for a count or a duration that must be more than zero.
func Positive[T ~int | ~int64](value *T, parse func(string) (T, error)) flag.Value {
	return positive[T]{value, parse}
}

type positive[T ~int | ~int64] struct {
	value *T
	parse func(string) (T, error)
}

func (p positive[T]) String() string {
	if p.value == nil {
		return ""
	}
	return fmt.Sprint(*p.value)
}

func (p positive[T]) Set(text string) (err error) {
	switch *p.value, err = p.parse(text); {
	case errors.Is(err, strconv.ErrSyntax):
		return errors.New("it must be a whole number, with no unit")
	case err == nil && *p.value <= 0:
		return errors.New("it must be more than zero")
	}
	return err
}
