"""Words that say nothing, or little, about which record a prompt needs. Accents are left off, as in terms."""

_ENGLISH = """
    about above actually after again against ago all almost already also although always am an and another any anyone
    anything anyway are aren around as at away be because been before being below between both but by can cannot cant
    could couldn did didn do does doesn doing don done dont down during each eg either else enough etc even ever every
    everything few for from further had hadn has hasn have haven having he hello her here hers hey hi him his how
    however ie if im in instead into is isn it its itself just let lets ll many may maybe me might more most much must
    my myself neither never no nor not nothing now of off oh ok okay on once one only onto or other others otherwise
    our ours out over own per please pls quite rather re really same shall she should shouldn since so some someone
    something sorry still such sure than thank thanks that thats the their theirs them then there these they this
    those though through thx to too under unless until up upon us ve very via vs was wasn we well were weren what
    whatever whats when whenever where whether which while who whom whose why will with within without won would
    wouldn yeah yep yes yet you your yours
"""
_OTHER_LANGUAGES = """
    au aux avec ce ces cette dans de des du elle en est et il jamais je la le les mais ne nous ou par pas pour qu que
    quel quelle qui se sont sur toujours tu un une vous
    aber auch auf aus bei bitte das dem den der die ein eine einen es fur ich immer ist mit nicht nie oder sie sind
    und von wie wir zu zum zur
    al como con da del el em esta este las lo los nao nunca para pero por sempre siempre su um uma una che di non
    без вы да для если за из или как мы на не нет но он от по при то ты что это
"""
STOP_WORDS = frozenset((_ENGLISH + _OTHER_LANGUAGES).split())

# Particles and pronouns, which end a run of Chinese characters as a space would.
CHINESE_STOP_CHARACTERS = "的了是在我你他她它们們吗嗎呢吧啊这這那个個和与與或请請把也就都很不要么麼什怎"

# Frequent in any talk about software. A few records cannot show that, so it is stated here.
COMMON_WORDS = """
    able add ahead answer app apply ask avoid back bad best better big bit break broken call came case change check
    clear code come continue correct create current day different easy end example exist explain far file find fine
    first fix follow found full gave get give go goes going gone good got great happen hard help high hold hour idea
    include inside keep kept kind know last late later leave left less like line list little long look lot low made
    make mean mind minute miss move name need new next nice old open part people place point possible prefer problem
    project put question quick read real reason remember remove repo right run said say second see seem set short show
    simple small sound start stay step stop stuff take talk tell thing think thought three time today told tomorrow
    took try turn two understand update use user value wait want way week word work write wrong wrote year yesterday
    使用 可以 需要 应该 问题 时间 文件 代码 一下 现在 今天
"""

_FILE_EXTENSIONS = """
    bash bazel c cc cfg cjs clj conf cpp cs csproj css csv dart env erb ex exs go gradle graphql h hcl hpp hs html ini
    ipynb java js json jsonc jsx kt kts less lock lua md mdx mjs mod php proto ps1 py pyi rb rs rst scala scss sh sql
    sum svelte svg swift tf tfvars toml ts tsx txt vue xml yaml yml zig
"""
FILE_EXTENSIONS = frozenset(_FILE_EXTENSIONS.split())
NOT_FILES = frozenset({"node.js", "next.js", "nuxt.js", "vue.js", "react.js", "three.js", "d3.js", "process.env"})
