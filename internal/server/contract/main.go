// Contract writes the timeline document's JSON Schema, and the API's OpenAPI
// description from api.yaml. The schemas in both come from the Go types and their comments.
package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"log"
	"maps"
	"os"
	"path"
	"reflect"
	"strings"

	"github.com/invopop/jsonschema"
	"sigs.k8s.io/yaml"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/analysis/tuning"
	"podline/internal/base/paging"
	"podline/internal/observation"
	"podline/internal/query/incident"
	"podline/internal/query/overview"
	"podline/internal/query/status"
	"podline/internal/render/export"
	"podline/internal/server"
)

//go:embed api.yaml
var paths []byte

// bodies are what the API takes and gives, besides the document.
var bodies = []any{
	paging.List[overview.Pod]{}, paging.List[overview.Finding]{}, paging.List[overview.Row]{},
	paging.List[incident.Incident]{}, status.Status{},
	server.NewIncident{}, server.SavedIncident{}, server.IncidentChange{}, server.Problem{}, tuning.Report{},
}

// enums holds the values that the format fixes.
var enums = map[reflect.Type][]any{
	reflect.TypeFor[timeline.Basis]():            {"observed", "counted", "inferred"},
	reflect.TypeFor[timeline.Cause]():            {"liveness", "startup", "oom", "exit", "stopped", "sandbox", "hook", "node", "unknown"},
	reflect.TypeFor[timeline.ProbeResult]():      {"success", "failure", "error"},
	reflect.TypeFor[observation.ProbeKind]():     {"liveness", "readiness", "startup"},
	reflect.TypeFor[observation.EndpointState](): {"ready", "not-ready", "terminating", "absent"},
	reflect.TypeFor[document.State]():            {"failing", "unknown", "healthy"},
	reflect.TypeFor[diagnose.Severity]():         {"info", "warning", "critical"},
}

func main() {
	// Comments are looked up by their path from the module's root.
	if err := errors.Join(os.Chdir("../.."), run("internal/server/contract/")); err != nil {
		log.Fatal(err)
	}
}

func run(folder string) error {
	// A later Podline may add members, so a reader must allow those that it does not know.
	reflector := &jsonschema.Reflector{Anonymous: true, AllowAdditionalProperties: true, Namer: name, Mapper: enum}
	if err := reflector.AddGoComments("podline", "internal", jsonschema.WithFullComment()); err != nil {
		return err
	}
	schema := reflector.Reflect(document.Document{})
	schema.Title = document.Format
	format, _ := schema.Definitions["Document"].Properties.Get("format")
	format.Const = document.Format
	for _, member := range []string{"title", "note"} {
		described, _ := reflector.Reflect(export.File{}).Definitions["File"].Properties.Get(member)
		schema.Definitions["Document"].Properties.Set(member, described)
	}

	components := maps.Clone(schema.Definitions)
	for _, body := range bodies {
		maps.Copy(components, reflector.Reflect(body).Definitions)
	}
	var api map[string]any
	if err := yaml.Unmarshal(paths, &api); err != nil {
		return err
	}
	api["components"].(map[string]any)["schemas"] = components
	return errors.Join(write(folder+"timeline.schema.json", schema, "#/$defs/"), write(folder+"openapi.json", api, "#/components/schemas/"))
}

// name tells apart the types that share a name across packages.
func name(t reflect.Type) string {
	if _, item, isList := strings.Cut(t.Name(), "["); isList {
		return strings.TrimSuffix(path.Ext(item)[1:], "]") + "List"
	}
	if t.Name() == "" || t.PkgPath() == "time" {
		return t.Name()
	}
	return prefixes[path.Base(t.PkgPath())] + t.Name()
}

// prefixes are by package. They keep the names that clients were generated with.
var prefixes = map[string]string{
	"observation": "Observed", "diagnose": "Diagnosed", "stored": "Store",
	"overview": "Listed", "incident": "Listed", "status": "Listed", "tuning": "Tuning", "replay": "Tuning",
}

func enum(t reflect.Type) *jsonschema.Schema {
	if values, ok := enums[t]; ok {
		return &jsonschema.Schema{Type: "string", Enum: values}
	}
	return nil
}

func write(file string, value any, definitions string) error {
	text, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(file, []byte(strings.ReplaceAll(string(text), "#/$defs/", definitions)+"\n"), 0o644)
}
