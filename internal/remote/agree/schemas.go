package agree

import (
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/schema"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/remote/client"
)

// checkSchemas holds both answers to the schema that the document gives the
// route's status. Published output schemas are looser, and are not used.
func (c Check) checkSchemas(results [2]*client.Result) (reasons []string) {
	resp := results[0].Route
	if resp == nil {
		return nil
	}
	declared := resp.Operation.Response(resp.Status)
	switch {
	case declared == nil && resp.Status < http.StatusMultipleChoices:
		return []string{fmt.Sprintf("%s: the document does not declare status %d", c.Sides[0].Name, resp.Status)}
	case declared == nil || len(declared.Schema) == 0 || resp.Operation.Method == http.MethodHead:
		return nil
	case results[0].Structured == nil && !wire.IsJSON(resp.ContentType):
		return nil // the schema is that of another media type
	}
	full, err := c.Schemas.Compile(declared.Schema)
	if err != nil {
		return []string{"the document's schema cannot be used: " + err.Error()}
	}
	body, err := jsonval.Decode(resp.Body)
	if err != nil {
		return []string{fmt.Sprintf("%s: the document promises JSON: %v", c.Sides[0].Name, err)}
	}
	reasons = problems(c.Sides[0].Name, full, body)
	// A declared result is not meant to fit the schema of its route.
	if other, err := jsonval.Decode(results[1].Structured); err == nil && declared.Result == nil {
		if other = unwrap(other, body, declared); text(other) != text(body) {
			reasons = append(reasons, problems(c.Sides[1].Name, full, other)...)
		}
	}
	return reasons
}

func problems(side string, full *schema.Shape, v any) (reasons []string) {
	for _, p := range full.Validate(v) {
		reasons = append(reasons, side+" breaks the document's schema: "+p.Name("body")+" "+p.Message)
	}
	return reasons
}

// unwrap returns the body within a tool's result, going by a body of the same route.
func unwrap(result, like any, declared *surface.Response) any {
	members, ok := result.(map[string]any)
	if !ok {
		return result
	}
	object, isObject := like.(map[string]any)
	if _, hasHeaders := object[wire.MemberHeaders]; !isObject || hasHeaders || declared.Wrap {
		return members["result"]
	}
	members = maps.Clone(members)
	delete(members, wire.MemberHeaders)
	return members
}

// omissionNote explains a difference that the document may have asked for.
func omissionNote(resp *client.Response) []string {
	if resp == nil {
		return nil
	}
	switch declared := resp.Operation.Response(resp.Status); {
	case declared == nil || declared.Result == nil:
	case len(declared.Result.Omit) > 0:
		omitted := strings.Join(declared.Result.Omit, ", ")
		return []string{"note: the document omits " + omitted + " from MCP; compare can name the other parts"}
	case len(declared.Result.Keep) > 0:
		kept := strings.Join(declared.Result.Keep, ", ")
		return []string{"note: the document keeps only " + kept + " for MCP; compare can name those parts"}
	}
	return nil
}
