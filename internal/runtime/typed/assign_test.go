package typed

import (
	stdjson "encoding/json"
	"math/rand/v2"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	oapi "github.com/oapi-codegen/nullable"
	"github.com/oapi-codegen/runtime/types"

	"github.com/lockstep/lockstep/internal/core/jsonval"
)

// Every kind of field that is generated.
type everything struct {
	S  string                        `json:"s"`
	B  *bool                         `json:"b,omitempty"`
	I  int8                          `json:"i"`
	U  uint8                         `json:"u"`
	F  float32                       `json:"f"`
	N  stdjson.Number                `json:"n"`
	A  any                           `json:"a"`
	T  *time.Time                    `json:"t"`
	D  *types.Date                   `json:"d"`
	Y  []byte                        `json:"y"`
	L  []everything                  `json:"l"`
	M  map[string]*int               `json:"m"`
	Z  oapi.Nullable[[]int]          `json:"z"`
	O  *open                         `json:"o"`
	R  stdjson.RawMessage            `json:"r"`
	Zs map[string]oapi.Nullable[int] `json:"zs"`
}

func TestAssigningAgreesWithDecoding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words string) string {
		list := strings.Fields(words)
		return list[random.IntN(len(list))]
	}
	const values = `null true "a" 1 -1 300 1.5 1e39 [] [1] [null] [{"i":1}] {} {"b":1,"a":null} {"a":2} ` +
		`"2031-01-02" "2031-01-02t03:04:05z" "_-8"`
	assigned := 0
	for range 3000 {
		text := []byte(`{"` + pick("s b i u f n a t") + `":` + pick(values) +
			`,"` + pick("d y l m z o r zs x") + `":` + pick(values) + `}`)
		v, err := jsonval.Decode(text)
		if err != nil {
			t.Fatal(err)
		}
		var got, want everything
		if !layoutOf(reflect.TypeOf(got)).assign(reflect.ValueOf(&got).Elem(), v) {
			continue
		}
		assigned++
		if err := json.Unmarshal(text, &want, inputDecoding); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %+v, want %+v, %v", text, got, want, err)
		}
	}
	if assigned < 200 {
		t.Errorf("only %d were assigned", assigned)
	}
}

func TestEverySpellingOfTimesAndBytesIsRead(t *testing.T) {
	const text = `{"s":"cut \ud83d","t":"2016-12-31t23:59:60.5z","y":"_-8","r":{"b":1,"a":2}}`
	value, err := jsonval.Decode([]byte(text))
	var stored, decoded everything
	if err == nil {
		err = store(reflect.ValueOf(&stored).Elem(), value, []byte(text))
	}
	if err != nil || Unmarshal([]byte(text), &decoded) != nil {
		t.Fatal(err, decoded)
	}
	for _, got := range []everything{stored, decoded} {
		if got.S != "cut \ufffd" || got.T.Format(time.RFC3339Nano) != "2016-12-31T23:59:59.999999999Z" ||
			string(got.Y) != "\xff\xef" || string(got.R) != `{"b":1,"a":2}` {
			t.Errorf("got %+v", got)
		}
	}
}

func TestFormResponseMustBeAnObject(t *testing.T) {
	err := Reply{Status: 200}.Form(httptest.NewRecorder(), []int{1})
	if err == nil || err.Error() != "[]int cannot be sent as a form: it is not an object" {
		t.Errorf("got %v", err)
	}
}
