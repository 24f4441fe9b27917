package typed

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/lockstep/lockstep/internal/fault"
)

// An assigner stores JSON data in a field.
type assigner func(field reflect.Value, value any) error

// assignerOf picks the way into a field of type t. Strings and integers are
// stored directly; the rest, and whatever does not fit, go through [convert].
func assignerOf(t reflect.Type) assigner {
	if t.Kind() == reflect.Pointer {
		assign := assignerOf(t.Elem())
		return func(field reflect.Value, value any) error {
			field.Set(reflect.New(t.Elem()))
			return assign(field.Elem(), value)
		}
	}
	switch {
	case decodesItself(t):
	case t.Kind() == reflect.String:
		return assignString
	case reflect.Zero(t).CanInt():
		return assignInt
	}
	return convert
}

func assignString(field reflect.Value, value any) error {
	if s, ok := value.(string); ok {
		field.SetString(s)
		return nil
	}
	return convert(field, value)
}

func assignInt(field reflect.Value, value any) error {
	if digits, ok := value.(stdjson.Number); ok {
		if n, err := strconv.ParseInt(string(digits), 10, field.Type().Bits()); err == nil {
			field.SetInt(n)
			return nil
		}
	}
	return convert(field, value)
}

// convert stores JSON data in a field by way of its text.
func convert(field reflect.Value, value any) error {
	text, err := Marshal(value)
	if err != nil {
		return err
	}
	return Unmarshal(text, field.Addr().Interface())
}

// refusal turns a failure to store a valid value, such as 2^40 in an int32, into
// a 400. Subject names the whole that was being stored.
func refusal(subject string, err error) *fault.Error {
	need := "what its Go type can hold"
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		if semantic.JSONPointer != "" {
			subject = fmt.Sprintf("%s at %q", subject, semantic.JSONPointer)
		}
		if semantic.GoType != nil {
			need = describe(semantic.GoType)
		}
	}
	return fault.New(fault.BadRequest, "%s must be %s", subject, need)
}

// describe says what a Go type holds, for a caller that never sees Go.
func describe(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t.String() == "time.Time":
		return "a date-time such as 2006-01-02T15:04:05Z"
	case t.Name() == "Date":
		return "a date such as 2006-01-02"
	case t.Name() == "UUID":
		return "a UUID"
	case t == reflect.TypeFor[[]byte]():
		return "base64"
	case zero.CanInt():
		least := int64(-1) << (t.Bits() - 1)
		return fmt.Sprintf("an integer from %d to %d", least, -(least + 1))
	case zero.CanUint():
		return fmt.Sprintf("an integer from 0 to %d", ^uint64(0)>>(64-t.Bits()))
	case zero.CanFloat():
		return fmt.Sprintf("a number that a %d-bit float can hold", t.Bits())
	}
	return "a value that " + t.String() + " can hold"
}
