package briefing

import (
	"context"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/pgstore"
)

// self tells who the agent is. An identity that fails its hash is left out:
// it is the one part that is not shown as data, because a person approved it.
func (r reader) self(ctx context.Context, l *ledger.Ledger) (identity, skills *section) {
	identity, skills = &section{title: "Identity", weight: 5, prose: true}, &section{title: "Skills", weight: 3, inline: true}
	var agent gitstore.Agent
	var err error
	if store, shared := l.Store().(*pgstore.Store); shared {
		skills.title = "Skills; `foldlog store cat skills/NAME/SKILL.md` prints one"
		agent, err = sharedAgent(ctx, store)
	} else if l.Repo() != nil {
		agent, err = l.Repo().Agent()
	}
	if err != nil {
		identity.add("Identity and skills were not loaded: %s", quote(err.Error(), 2*r.width))
		return identity, skills
	}
	if i := slices.IndexFunc(agent.Identity, func(d gitstore.IdentityFile) bool { return strings.HasSuffix(d.Path, "IDENTITY.md") }); i > 0 {
		agent.Identity[0], agent.Identity[i] = agent.Identity[i], agent.Identity[0]
	}
	for _, document := range agent.Identity {
		if document.IsTemplate() { // a model would take it for a task
			continue
		}
		heading := "" // it is shown only with a line of its text
		for line := range strings.Lines(strings.TrimPrefix(document.Text, "\ufeff")) {
			switch line = strings.Join(strings.Fields(line), " "); {
			case strings.HasPrefix(line, "#"):
				heading = "> " + inert(clip(line, r.width)) + "\n"
			case line != "":
				identity.add("%s> %s", heading, inert(clip(line, 2*r.width)))
				heading = ""
			}
		}
	}
	for _, skill := range agent.Skills {
		skills.add("%s", quoteName(skill.Name, 64))
	}
	return identity, skills
}
