package memory

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/memory/internal/frontmatter"
)

// A line as a Markdown page, in Perstate's layout and with a folder for facts:
//
//	entities/KEY/entity.md    entities/FROM/TYPE/TO.md
//	facts/ID.md               facts/FROM/TYPE/TO.md
const (
	entitiesDir, factsDir = "entities", "facts"
	entityFile            = "entity.md"
	// clashingField holds the extra fields that have the name of one of the page's own.
	clashingField = "foldlog_extra"
)

var ownFields = map[class][]string{
	classFact:     {"id", "title", "kind", "derived_from", "expires_at"},
	classEntity:   {"id", "label", "type", "aliases"},
	classRelation: {"from", "to", "type", "valid_until"},
}

var sharedFields = []string{"created_at", "updated_at", "sources", "tags", clashingField}

// page writes a line.
func (l *line) page() string {
	var h frontmatter.Header
	switch l.class {
	case classEntity:
		h.Text("id", l.key)
		h.Text("label", cmp.Or(l.Title, l.key))
		h.Text("type", l.entityType)
		h.JSON("aliases", array(l.aliases))
	case classRelation:
		h.Text("from", l.from)
		h.Text("to", l.to)
		h.Text("type", l.relation)
	default:
		h.Text("id", l.ID)
		h.Text("title", l.Title)
		h.Text("kind", l.Kind)
		h.JSON("derived_from", array(l.DerivedFrom))
		if l.ExpiresMS != 0 {
			h.Date("expires_at", day(l.ExpiresMS))
		}
	}
	h.Date("created_at", day(l.created()))
	h.Date("updated_at", day(l.TimeMS))
	if l.class == classRelation {
		h.Date("valid_until", day(l.until()))
	}
	if l.class != classFact || len(l.sources) > 0 {
		h.JSON("sources", array(l.sources))
	}
	if len(l.Tags) > 0 {
		h.JSON("tags", array(l.Tags))
	}
	var clashing object
	for _, name := range slices.Sorted(maps.Keys(l.Extra)) {
		lower := strings.ToLower(name)
		if slices.Contains(ownFields[l.class], lower) || slices.Contains(sharedFields, lower) {
			clashing = clashing.raw(name, l.Extra[name])
		} else {
			h.JSON(name, l.Extra[name])
		}
	}
	if clashing != nil {
		h.JSON(clashingField, clashing)
	}
	return h.Page(l.Text)
}

// fileName spells any name as one harmless file name, on any system. Different names stay different.
func fileName(name string) string {
	const longest = 120
	stem, _, _ := strings.Cut(strings.ToUpper(name), ".")
	reserved := slices.Contains([]string{"CON", "PRN", "AUX", "NUL", "COM", "LPT"}, strings.TrimRight(stem, "0123456789¹²³ ")) || strings.HasSuffix(strings.ToLower(name), ".md")
	var b strings.Builder
	for i, r := range name {
		inside := i > 0 && i < len(name)-1
		switch {
		case b.Len() > longest:
			return b.String() + "~" + checksum(name)[:16]
		case reserved && (i == 0 || r == '.'):
		case unicode.In(r, unicode.L, unicode.N, unicode.M), strings.ContainsRune("_+@(),", r), r == '-' && i > 0, inside && (r == '.' || r == ' '):
			b.WriteRune(r)
			continue
		}
		for _, c := range []byte(string(r)) {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return cmp.Or(b.String(), "%")
}

func nameOfFile(file string) string {
	if name, err := url.PathUnescape(file); err == nil && fileName(name) == file {
		return name
	}
	return file
}

// sheet is a page that is being read. Each field is taken once, and those left are the extra ones.
type sheet struct {
	line
	fields map[string]frontmatter.Field
	doubts []string
}

var errNoPlace = errors.New("it is at neither entities/ID/entity.md nor entities/FROM/TYPE/TO.md")

// readPage reads the page at a slash-separated path, which stands in for any field that it lacks.
func readPage(name string, data []byte) (*sheet, error) {
	text, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(text) || slices.Contains(text, 0) && !strings.HasPrefix(string(text), "---\n") {
		return nil, errors.New("it is not UTF-8 text; save it as that")
	}
	p := frontmatter.Read(string(text))
	s := &sheet{line: line{Fact: Fact{Text: tidy(p.Body)}}, fields: p.Fields}
	parts := strings.Split(strings.TrimSuffix(name, path.Ext(name)), "/")
	switch {
	case len(parts) == 3 && parts[0] == entitiesDir && strings.EqualFold(path.Base(name), entityFile):
		s.class, s.key = classEntity, cmp.Or(s.name("id"), nameOfFile(parts[1]))
		s.Title, s.entityType, s.aliases = s.text("label"), s.name("type"), s.list("aliases", true)
	case len(parts) == 2 && parts[0] == factsDir:
		s.ID, s.Title, s.Kind, s.DerivedFrom = s.name("id"), s.text("title"), s.name("kind"), s.list("derived_from", true)
		s.Text = cmp.Or(s.Text, s.Title)
		s.ExpiresMS, _ = s.date("expires_at")
		if s.Text == "" {
			return nil, errors.New("it has no text")
		}
	default:
		s.class, s.from, s.relation, s.to = classRelation, s.name("from"), s.name("type"), s.name("to")
		if len(parts) == 4 {
			s.from, s.relation, s.to = cmp.Or(s.from, nameOfFile(parts[1])), cmp.Or(s.relation, nameOfFile(parts[2])), cmp.Or(s.to, nameOfFile(parts[3]))
		} else if s.from == "" || s.relation == "" || s.to == "" {
			return nil, errNoPlace
		}
		s.untilMS, s.ended = s.date("valid_until")
	}
	if len(p.Fields) == 0 && s.Text == "" {
		s.doubts = append(s.doubts, "it is empty, so only its path was taken")
	}
	s.readShared()
	return s, nil
}

func (s *sheet) readShared() {
	s.createdMS, _ = s.date("created_at")
	s.TimeMS, _ = s.date("updated_at")
	s.sources, s.Tags = s.list("sources", false), s.list("tags", true)
	for name, f := range s.fields {
		if name != clashingField || !rawjson.IsObject(f.JSON) {
			s.setExtra(name, f.JSON)
			continue
		}
		for key, value := range rawjson.Members(f.JSON) {
			s.setExtra(string(key), value)
		}
	}
}

// field finds a field in any letter case.
func (s *sheet) field(name string) (key string, f frontmatter.Field) {
	if f, ok := s.fields[name]; ok {
		return name, f
	}
	for _, key := range slices.Sorted(maps.Keys(s.fields)) {
		if strings.EqualFold(key, name) {
			return key, s.fields[key]
		}
	}
	return name, f
}

// text reads a field as it was written, so that [WIP] can be a label.
func (s *sheet) text(name string) string {
	key, f := s.field(name)
	if string(f.JSON) == "[]" || string(f.JSON) == "{}" {
		f = frontmatter.Field{}
	}
	if f.Text == "" && isNested(f) {
		return s.notText(name)
	}
	delete(s.fields, key)
	return strings.TrimSpace(f.Text)
}

// name is text for a key or a type, which a list cannot be.
func (s *sheet) name(name string) string {
	_, f := s.field(name)
	if isNested(f) && len(f.JSON) > len("[]") {
		return s.notText(name)
	}
	return s.text(name)
}

func isNested(f frontmatter.Field) bool { return rawjson.IsArray(f.JSON) || rawjson.IsObject(f.JSON) }

func (s *sheet) notText(name string) string {
	s.doubts = append(s.doubts, name+" is not one text, so it is kept among the extra fields")
	return ""
}

// list reads a list of texts, or one text, which may have commas between its items. It is nil if the field is absent.
func (s *sheet) list(name string, commas bool) []string {
	key, f := s.field(name)
	items := []string{f.Text}
	switch {
	case f.JSON == nil:
		return nil
	case rawjson.IsObject(f.JSON):
		s.doubts = append(s.doubts, name+" is not a list of texts, so it is kept among the extra fields")
		return nil
	case rawjson.IsArray(f.JSON):
		items = nil
		for _, item := range rawjson.Members(f.JSON) {
			text := string(item)
			if rawjson.IsObject(item) || rawjson.IsArray(item) {
				s.doubts = append(s.doubts, name+" is not a list of texts, so it is kept among the extra fields")
				return nil
			}
			readText(&text, item)
			if string(item) != "null" {
				items = append(items, text)
			}
		}
	case commas || strings.HasPrefix(f.Text, "["):
		items = strings.Split(strings.NewReplacer("[[", "", "]]", "").Replace(strings.Trim(f.Text, "[]")), ",")
	}
	delete(s.fields, key)
	return distinct(items)
}

// date reports whether the field says anything. What is not a date stays among the extra fields.
func (s *sheet) date(name string) (ms int64, given bool) {
	key, f := s.field(name)
	if isNested(f) && f.Text == "" {
		f.Text = string(f.JSON)
	}
	if slices.Contains([]string{"", "[]", "null", "none", "nil", "n/a", "never", "false", "present", "ongoing", "-"}, strings.ToLower(strings.TrimSpace(f.Text))) {
		delete(s.fields, key)
		return 0, false
	}
	ms, ok := parseTime(f.Text)
	if ok {
		delete(s.fields, key)
	} else {
		s.doubts = append(s.doubts, fmt.Sprintf("%s is %q, not a date such as 2026-05-01, so it is kept among the extra fields", name, f.Text))
	}
	return ms, true
}
