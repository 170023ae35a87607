package memory

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/foldlog/foldlog/internal/rawjson"
)

// class is what a line is about.
type class int

const (
	classFact class = iota
	classEntity
	classRelation
	classRetraction
)

// line is one line of the facts stream: the GASP envelope, and our optional keys.
type line struct {
	Fact
	class   class
	sources []string
	// createdMS is when the first version was written, if this is a later one.
	createdMS int64
	imported  string // a checksum of the record that an importer made it from
	verbatim  []byte // the line itself, if it comes from another memory

	key, entityType string // an entity's
	aliases         []string

	from, relation, to string // a relation's
	ended              bool
	untilMS            int64 // when it ended, if that is not when the line was written

	reason, replacedBy string // a retraction's

	// These come from the index, and are not in the stream.
	seq    int64
	thread string
}

func (l *line) created() int64 { return cmp.Or(l.createdMS, l.TimeMS) }

func (l *line) until() int64 {
	if !l.ended {
		return 0
	}
	return cmp.Or(l.untilMS, l.TimeMS)
}

// caption is the text of a line that has none of its own, for runtimes that read only the envelope.
func (l *line) caption() string {
	switch {
	case l.class == classRetraction:
		return "Withdrawn: " + l.reason
	case l.class == classRelation && l.ended:
		return "No longer so: " + l.from + " " + l.relation + " " + l.to
	case l.class == classRelation:
		return l.from + " " + l.relation + " " + l.to
	}
	return cmp.Or(l.Title, l.key)
}

// object is a JSON object that leaves out empty members.
type object rawjson.Object

func (o object) raw(key string, value []byte) object {
	if len(value) == 0 {
		return o
	}
	return object(rawjson.Object(o).Raw(key, value))
}

func (o object) text(key, value string) object {
	if value == "" {
		return o
	}
	return object(rawjson.Object(o).Text(key, value))
}

func (o object) list(key string, values []string) object {
	if len(values) == 0 {
		return o
	}
	return o.raw(key, array(values))
}

func (o object) time(key string, ms int64) object {
	if ms == 0 {
		return o
	}
	return object(rawjson.Object(o).Int(key, ms))
}

func (o object) flag(key string, on bool) object {
	if !on {
		return o
	}
	return o.raw(key, []byte("true"))
}

func array(values []string) []byte {
	quoted := make([][]byte, len(values))
	for i, value := range values {
		quoted[i] = rawjson.AppendString(nil, value)
	}
	return rawjson.Array(quoted)
}

// encode writes the line. Only id and ts_ms differ when a call is repeated, so an approval of the first holds for the second.
func (l *line) encode() json.RawMessage {
	if l.verbatim != nil {
		return l.verbatim
	}
	o := object(rawjson.Object{}.Text("id", l.ID).Int("ts_ms", l.TimeMS).Text("text", cmp.Or(l.Text, l.caption())).
		Raw("derived_from", array(l.DerivedFrom)).Nullable("supersedes", l.Supersedes))
	return json.RawMessage(l.content(o).time("created_ms", l.createdMS).text("imported", l.imported))
}

// content adds the line's fields to an object, apart from its text and its dates.
func (l *line) content(o object) object {
	o = o.text("title", l.Title).text("kind", l.Kind).list("tags", l.Tags)
	switch l.class {
	case classEntity:
		o = o.raw("entity", object{}.text("id", l.key).text("type", l.entityType).list("aliases", l.aliases))
	case classRelation:
		o = o.raw("relation", object{}.text("from", l.from).text("type", l.relation).text("to", l.to).flag("ended", l.ended).time("until_ms", l.untilMS))
	case classRetraction:
		o = o.raw("retraction", object{}.text("reason", l.reason).text("replaced_by", l.replacedBy))
	}
	var extra object
	for _, key := range slices.Sorted(maps.Keys(l.Extra)) {
		extra = extra.raw(key, l.Extra[key])
	}
	return o.time("expires_ms", l.ExpiresMS).flag("caption", l.Text == "").list("sources", l.sources).raw("extra", extra)
}

// statement returns the text and content of a line without its id and dates, for comparing two lines.
func (l *line) statement() string { return string(l.content(object{}.text("text", l.Text))) }

// decode reads a valid JSON object from any writer. What it does not know, or
// finds with another type than ours, it keeps among the extra fields.
func decode(data []byte) *line {
	l := &line{Fact: Fact{Tags: []string{}, DerivedFrom: []string{}}}
	caption := false
	for key, value := range rawjson.Members(data) {
		known := false
		switch string(key) {
		case "id":
			known = readText(&l.ID, value)
		case "ts_ms":
			known = readTime(&l.TimeMS, value)
		case "text":
			known = readText(&l.Text, value)
		case "derived_from":
			known = readList(&l.DerivedFrom, value)
		case "supersedes":
			known = readText(&l.Supersedes, value)
		case "title":
			known = readText(&l.Title, value)
		case "kind":
			known = readText(&l.Kind, value)
		case "tags":
			known = readList(&l.Tags, value)
		case "sources":
			known = readList(&l.sources, value)
		case "created_ms":
			known = readTime(&l.createdMS, value)
		case "expires_ms":
			known = readTime(&l.ExpiresMS, value)
		case "imported":
			known = readText(&l.imported, value)
		case "caption":
			caption = string(value) == "true"
			known = caption
		case "entity", "relation", "retraction":
			known = l.class == classFact && l.decodeClass(string(key), value)
		case "extra":
			known = rawjson.IsObject(value)
			if known {
				for key, value := range rawjson.Members(value) {
					l.setExtra(string(key), value)
				}
			}
		}
		if !known {
			l.setExtra(string(key), value)
		}
	}
	if l.class != classFact && l.ExpiresMS != 0 { // only a plain fact can expire
		l.setExtra("expires_ms", rawjson.Member(data, "expires_ms"))
		l.ExpiresMS = 0
	}
	if caption {
		l.Text = ""
	} else if l.Text == "" && l.class == classFact {
		l.decodeOlder()
	}
	if l.ID == "" {
		l.ID = derivedID(string(rawjson.Clean(data)))
	}
	return l
}

func (l *line) decodeClass(name string, value []byte) bool {
	if !rawjson.IsObject(value) {
		return false
	}
	members := make(map[string][]byte, 8)
	for key, member := range rawjson.Members(value) {
		members[string(key)] = member
	}
	text := func(key string) (s string) {
		readText(&s, members[key])
		return s
	}
	switch {
	case name == "entity" && text("id") != "":
		l.class, l.key, l.entityType = classEntity, text("id"), text("type")
		readList(&l.aliases, members["aliases"])
	case name == "relation" && text("from") != "" && text("to") != "":
		l.class, l.from, l.relation, l.to = classRelation, text("from"), text("type"), text("to")
		l.ended = string(members["ended"]) == "true"
		readTime(&l.untilMS, members["until_ms"])
	case name == "retraction":
		l.class, l.reason, l.replacedBy = classRetraction, text("reason"), text("replaced_by")
	}
	return l.class != classFact
}

// decodeOlder reads the shape that came before the envelope: title, context, takeaway, type and ts.
func (l *line) decodeOlder() {
	take := func(key string) (text string) {
		if readText(&text, l.Extra[key]) {
			delete(l.Extra, key)
		}
		return text
	}
	l.Text = strings.TrimSpace(take("context") + "\n\n" + take("takeaway"))
	if l.Kind == "" {
		l.Kind = take("type")
	}
	var ts string
	if readText(&ts, l.Extra["ts"]) && l.TimeMS == 0 {
		if ms, ok := parseTime(ts); ok {
			l.TimeMS = ms
			delete(l.Extra, "ts")
		}
	}
	l.Text = cmp.Or(l.Text, l.Title)
	if l.Text == "" { // some other shape: any text in it may be what was learned
		for _, key := range slices.Sorted(maps.Keys(l.Extra)) {
			var text string
			readText(&text, l.Extra[key])
			l.Text = strings.TrimSpace(l.Text + "\n" + text)
		}
	}
}

func (l *line) setExtra(key string, value []byte) {
	if l.Extra == nil {
		l.Extra = map[string]json.RawMessage{}
	}
	l.Extra[key] = rawjson.Clean(value)
}

func readText(into *string, value []byte) bool {
	if rawjson.IsString(value) {
		text, _ := rawjson.Unquote(value)
		*into = string(text)
	}
	return rawjson.IsString(value) || string(value) == "null"
}

func readList(into *[]string, value []byte) bool {
	list := []string{}
	for _, element := range rawjson.Members(value) {
		list = append(list, "")
		if !rawjson.IsString(element) {
			return false
		}
		readText(&list[len(list)-1], element)
	}
	if rawjson.IsArray(value) {
		*into = list
	}
	return rawjson.IsArray(value) || string(value) == "null"
}

func readTime(into *int64, value []byte) bool {
	if value == nil {
		return false
	}
	ms, err := strconv.ParseFloat(string(bytes.TrimSpace(value)), 64)
	if err == nil {
		*into = int64(ms)
	}
	return err == nil
}

// parseTime reads the ISO 8601 forms that other tools write. A time with no zone is UTC.
func parseTime(text string) (ms int64, ok bool) {
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range [...]string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-1-2", "2006/1/2",
	} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UnixMilli(), true
		}
	}
	return 0, false
}

// derivedID returns an id that every clone works out alike.
func derivedID(parts ...string) string { return "fact_" + checksum(parts...) }

func checksum(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
