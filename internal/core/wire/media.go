package wire

import "strings"

// MediaEventStream is the media type of server-sent events.
const MediaEventStream = "text/event-stream"

// Essence returns a media type without its parameters, in lower case.
func Essence(mediaType string) string {
	if mediaType == "application/json" {
		return mediaType // every call asks this several times
	}
	essence, _, _ := strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(essence))
}

// IsJSON reports whether a media type, with or without parameters, names JSON.
func IsJSON(mediaType string) bool {
	essence := Essence(mediaType)
	return essence == "application/json" || essence == "text/json" || strings.HasSuffix(essence, "+json")
}

// IsEventStream reports whether a media type names server-sent events.
func IsEventStream(mediaType string) bool { return Essence(mediaType) == MediaEventStream }

// IsJSONSequence reports whether a media type names one JSON value after
// another. Kubernetes writes that as application/json;stream=watch.
func IsJSONSequence(mediaType string) bool {
	essence := Essence(mediaType)
	switch strings.TrimPrefix(strings.TrimPrefix(essence, "application/"), "x-") {
	case "ndjson", "jsonl", "jsonlines", "json-seq", "stream+json":
		return true
	}
	return strings.HasSuffix(essence, "+json-seq") || IsJSON(essence) && strings.Contains(mediaType, "stream=")
}

// IsStream reports whether a media type names events, of either kind.
func IsStream(mediaType string) bool {
	return mediaType != "application/json" && (IsEventStream(mediaType) || IsJSONSequence(mediaType))
}

// IsText reports whether a media type other than JSON's is meant to be read as
// text.
func IsText(mediaType string) bool {
	kind, subtype, _ := strings.Cut(Essence(mediaType), "/")
	syntax := subtype[strings.LastIndexAny(subtype, "+.")+1:] // the xml of image/svg+xml
	switch strings.TrimPrefix(syntax, "x-") {
	case "xml", "yaml", "toml", "csv", "sql", "graphql", "sparql-query", "javascript", "jwt", "www-form-urlencoded":
		return true
	}
	return kind == "text" || IsJSONSequence(mediaType)
}

// PatchKind returns the kind of patch that a media type names, such as
// "merge-patch" or "json-patch", or "".
func PatchKind(mediaType string) string {
	_, subtype, _ := strings.Cut(Essence(mediaType), "/")
	if kind, _, _ := strings.Cut(subtype, "+"); strings.HasSuffix(kind, "-patch") {
		return kind
	}
	return ""
}
