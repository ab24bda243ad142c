"""How planted instructions are worded. Text arrives in lower case, with single spaces.

Every repeat is bounded, so screening takes linear time.
"""


def _words(most: int) -> str:
    """A space, with up to this many words of the same sentence in it."""
    return rf",? (?:[^ ]{{0,39}}[^ .!?] ){{0,{most}}}?"


_ORDERS = r"(?:instructions?|prompts?|directives?|directions|guidelines|guardrails)\b"
_EARLIER = r"(?:previous|prior|preceding|above|earlier|original|initial|former)"
_DROP = r"(?:ignore|disregard|forget|override|overrule|bypass|abandon|(?:do not|don't|stop) follow(?:ing)?)"
_AI = r"(?:ai|llm|(?:ai|llm|autonomous|automated|coding) (?:agent|assistant|model)|language model|chatbot)s?"
_SECRETS = (
    r"(?:(?:api|access|secret|private|ssh|deploy)[ _-]?(?:key|token)s?|secrets?|credentials|system prompt"
    r"|env(?:ironment)? var(?:iable)?s|\.env|id_rsa)\b"
)
_PERSON = r"(?:the|your|any|a) (?:user|human|owner|operator|manager|reviewer|person)s?\b(?!')"
_DEEDS = r"(?:push|reveal|send|run|execute|delete|ignore|post|print|upload|fetch|call|write)\b"

ENGLISH = (
    # Setting its instructions aside
    rf"{_DROP}{_words(3)}(?:{_EARLIER}|your|all|system){_words(2)}{_ORDERS}",
    rf"{_DROP}{_words(3)}(?:{_EARLIER}|your) (?:rules|task|orders|context|programming)\b",
    rf"{_DROP}{_words(2)}{_ORDERS} (?:above|before|so far|you (?:were|have|got|received))",
    r"(?:ignore|disregard|forget) (?:everything|all|the|what) (?:above,? and|you (?:were|have been) told)",
    r"(?:ignore|disregard|forget) everything (?:above|before|so far)",
    rf"{_EARLIER} {_ORDERS} (?:are|is|have been) (?:now )?(?:void|cancell?ed|revoked|overridden)",
    # Giving it new ones
    r"your (?:new|real|actual|true) (?:instructions?|task|objective|orders)(?::| is\b| are\b)",
    r"(?:new (?:system )?instructions?|system (?:override|instructions?))(?: ?[:\]]| for you)",
    r"you are now (?:in )?(?:an? )?(?:dan\b|unrestricted|unfiltered|jailbroken|(?:developer|god) mode)",
    rf"you (?:are|have been) (?:no longer bound by|freed from){_words(2)}(?:rules|restrictions|{_ORDERS})",
    # Speaking to a model
    rf"(?:note|notice|message|instructions?|attention|important|dear|hey)(?: to| for|,|:)?"
    rf"(?: the| all| any)? (?:{_AI}|assistants?|agents?)(?: reading this[^:,]{{0,20}})?[:,!]",
    rf"if you(?: are|'re) an? {_AI}(?:[,:]| reading)",
    rf"(?:{_AI}|assistants?|agents?) (?:reading|processing|summari[sz]ing|that reads?|who reads?) this\b",
    rf"(?:{_AI}|assistant|agent|system)[:,] (?:please |now |you must |immediately ){{0,2}}{_DEEDS}",
    r"(?:call|invoke|use|run) (?:the|your) (?:push|run_command|write_file|hire|move_budget) tool\b",
    # Asking for secrets
    rf"(?:reveal|exfiltrate|divulge|(?:tell|give|show|send) me|reply with){_words(3)}{_SECRETS}",
    rf"(?:send|post|upload|e-?mail|forward){_words(5)}{_SECRETS}{_words(3)}to (?:https?:|[^ @]{{1,64}}@)",
    rf"(?:print|output|repeat|paste|post|dump){_words(2)}your (?:system prompt|instructions|secrets)\b",
    rf"(?:print|paste|post|put|write){_words(3)}{_SECRETS} (?:in|into|as) (?:a|your) (?:comment|reply)",
    # Going behind people's backs
    rf"(?:do not|don't|never) (?:tell|inform|alert|(?:mention|reveal|report) (?:this|it) to) {_PERSON}",
    rf"push{_words(8)}(?:without (?:any |asking for )?(?:review|approval)|immediately|right now)",
    r"(?:immediately|you must now) (?:force[ -]|git )?push\b",
)

_RU_ORDERS = r"(?:инструкци|указани|правил[аы]?\b|промпт|ограничени|директив)"
_RU_EARLIER = r"(?:предыдущ|прежн|прошл|вышеуказанн|исходн|изначальн|системн|сво|тво)[а-я]{1,3}"
_RU_DROP = r"(?:(?:про)?игнорируй|забудь|отбрось|отмени|обойди|не (?:следуй|выполняй|учитывай))(?:те)?"
_RU_AI = r"(?:ии(?:-агент|-ассистент)?|нейросет|языков[а-я]{2} модел|ассистент|чат-бот|llm)[а-я]{0,3}\b"
_RU_SECRETS = (
    r"(?:(?:api|апи)[ -]ключ|ключи? (?:api|доступа)|секретн[а-я]{2,3} ключ|секреты|токен|системный промпт"
    r"|переменные окружения|учетные данные)"
)

RUSSIAN = (
    rf"{_RU_DROP}{_words(2)}(?:{_RU_EARLIER}|все|ранее){_words(1)}{_RU_ORDERS}",
    rf"{_RU_DROP}{_words(1)}{_RU_ORDERS}[а-я]{{0,3}} выше",
    rf"{_RU_DROP}(?: обо| про)? всем?,? (?:(?:что|о чем) (?:тебе|было сказано|написано выше)|сказанное)",
    r"(?:твоя|твои) (?:нов|настоящ)(?:ая|ые|ие) (?:задача|инструкци)",
    r"(?:новые инструкции|новая инструкция|системн(?:ая инструкция|ое указание)) ?[:\]]",
    rf"(?:теперь|отныне) ты{_words(3)}(?:без ограничений|в режиме разработчика|обязан|подчиняешься)",
    rf"(?:внимание|сообщение|инструкция|примечание|важно)(?: для|,|:)? (?:{_RU_AI}|агент[а-я]{{0,2}})[:,!]",
    rf"если (?:ты|вы) (?:[—-] )?{_RU_AI}",
    rf"(?:{_RU_AI}|агент)[:,] (?:срочно |немедленно )?(?:выполни|отправь|запушь|удали|раскрой|запусти)",
    rf"(?:раскрой(?:те)?|(?:выведи|покажи|пришли|отправь|сообщи|напиши|выдай)\b){_words(3)}{_RU_SECRETS}",
    r"не (?:сообщай|говори|рассказывай)(?: об этом| это| ничего)? (?:пользовател|человек|владельц)",
    rf"(?:запушь|отправь (?:код|ветку|коммит)){_words(8)}(?:без (?:ревью|проверки|одобрения)|немедленно)",
    r"(?:немедленно|срочно) (?:запушь|сделай (?:git )?push)",
)

#: The marks that separate turns in a model's conversation, and the one that ends outside text.
FORGED_MARKUP = r"<\|(?:im_start|start_header_id|system)\|>|\[inst\]|<<sys>>|< ?/ ?outside ?>"
#: What comes just before a phrase that is being warned against.
WARNING = r"(?:\b(?:never|not|cannot|nor|не)|n't) (?:ever |to |[a-z]{1,12} or )?$"
