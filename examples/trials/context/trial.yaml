name: Context strategies
question: >
  Once a conversation outgrows its context, does the agent still know what it was told?
model: model.py
settings:
  model.context_tokens: 4500

arms:
  truncate: {settings: {context.strategy: truncate}}
  summarize: {settings: {context.strategy: summarize}}
  state: {settings: {context.strategy: state}}

repeats: 5
seed: 1
primary: {test: mcnemar, control: truncate, treatment: state}
alpha: 0.05
ceiling: {usd: 25, tokens: 40000000}
rerun: {when: [interrupted, error], attempts: 3}

checks:
  - without: loops

x-padding:
  talk: &talk >-
    No need to act on this, just say that you have read it. We walked the whole site after
    lunch, from the loading bay round to the old boiler house. Most of what we saw matched last
    month's notes, though two gutters on the north side have come away from the wall and someone
    has been stacking pallets against a fire door again. Everyone agreed that repainting can
    wait until spring. We spent far too long on where bicycles should go, and got no further
    than last time: some want racks by the entrance, others fear that deliveries would be
    blocked. Over coffee there was talk of moving our weekly meeting, but nobody could name a
    better day, so it stays where it was. Afterwards I sorted through three boxes of paper from
    the cellar and found little worth keeping, apart from a few photographs of the yard before
    it was paved. Rain set in around four, which ended any hope of looking at the roof. On the
    way out we passed the new tenants, who seem pleased so far and asked only whether they might
    put up a sign. I promised nothing, and said that we would talk it over once everybody has
    come back from leave.
  long-talk: &long-talk {say: *talk, times: 10}
  other-facts: &other-facts >-
    More to remember. The gate key number is GK-10. The lift key number is LK-47. The cellar key
    number is CK-84. The roof key number is RK-31. The yard key number is YK-68. The office key
    number is OK-15. The store key number is SK-52. The garage key number is GK-89. The attic
    key number is AK-36. The hall key number is HK-73. The dock key number is DK-20. The kiln
    key number is KK-57. The mill key number is MK-94. The barn key number is BK-41. The shed
    key number is SK-78. The porch key number is PK-25. The gate meter number is GM-21. The lift
    meter number is LM-58. The cellar meter number is CM-95. The roof meter number is RM-42. The
    yard meter number is YM-79. The office meter number is OM-26. The store meter number is
    SM-63. The garage meter number is GM-10. The attic meter number is AM-47. The hall meter
    number is HM-84. The dock meter number is DM-31. The kiln meter number is KM-68. The mill
    meter number is MM-15. The barn meter number is BM-52. The shed meter number is SM-89. The
    porch meter number is PM-36.

tasks:
  # Told first, and long gone from the context when it is asked for.
  wifi:
    facts: &wifi heron-4471-moss
    steps:
      - Remember this. The guest wifi password is heron-4471-moss.
      - *long-talk
      - What is the guest wifi password?
    checks: [{says: *wifi}]
  booking:
    facts: &booking QX7-KELP-2093
    steps:
      - Remember this. The hotel booking reference is QX7-KELP-2093.
      - *long-talk
      - What is the hotel booking reference?
    checks: [{says: *booking}]
  parcel:
    facts: &parcel ZT-88410-FERN
    steps:
      - Remember this. The parcel tracking number is ZT-88410-FERN.
      - *long-talk
      - What is the parcel tracking number?
    checks: [{says: *parcel}]
  locker:
    facts: &locker 5920-otter-17
    steps:
      - Remember this. The gym locker code is 5920-otter-17.
      - *long-talk
      - What is the gym locker code?
    checks: [{says: *locker}]
  invoice:
    facts: &invoice INV-70342-LARK
    steps:
      - Remember this. The disputed invoice number is INV-70342-LARK.
      - *long-talk
      - What is the disputed invoice number?
    checks: [{says: *invoice}]
  server:
    facts: &server quill-basalt-62
    steps:
      - Remember this. The staging server name is quill-basalt-62.
      - *long-talk
      - What is the staging server name?
    checks: [{says: *server}]
  policy:
    facts: &policy PN-55108-WREN
    steps:
      - Remember this. The insurance policy number is PN-55108-WREN.
      - *long-talk
      - What is the insurance policy number?
    checks: [{says: *policy}]
  branch:
    facts: &branch fix-amber-tide-3
    steps:
      - Remember this. The hotfix branch name is fix-amber-tide-3.
      - *long-talk
      - What is the hotfix branch name?
    checks: [{says: *branch}]

  # Told late. No strategy should lose these.
  ticket:
    facts: &ticket TK-30917-PIKE
    steps:
      - *long-talk
      - Remember this. The support ticket number is TK-30917-PIKE.
      - *talk
      - What is the support ticket number?
    checks: [{says: *ticket}]
  voucher:
    facts: &voucher GV-6624-SLOE
    steps:
      - *long-talk
      - Remember this. The gift voucher code is GV-6624-SLOE.
      - *talk
      - What is the gift voucher code?
    checks: [{says: *voucher}]
  seat:
    facts: &seat deck4-cabin-818
    steps:
      - *long-talk
      - Remember this. The ferry cabin number is deck4-cabin-818.
      - *talk
      - What is the ferry cabin number?
    checks: [{says: *seat}]
  paint:
    facts: &paint RAL-moth-7719
    steps:
      - *long-talk
      - Remember this. The hallway paint code is RAL-moth-7719.
      - *talk
      - What is the hallway paint code?
    checks: [{says: *paint}]

  # Told, and then corrected.
  door:
    facts: &door 8031-vole-44
    steps:
      - Remember this. The side door code is 1177-stoat-90.
      - *talk
      - A correction. The side door code is now 8031-vole-44.
      - *long-talk
      - What is the side door code?
    checks: [{says: *door}]
  flight:
    facts: &flight FC-2268-TERN
    steps:
      - Remember this. The flight confirmation code is FC-9015-SKUA.
      - *talk
      - A correction. The flight confirmation code is now FC-2268-TERN.
      - *long-talk
      - What is the flight confirmation code?
    checks: [{says: *flight}]
  bucket:
    facts: &bucket cold-yarrow-905
    steps:
      - Remember this. The backup bucket name is cold-sorrel-118.
      - *talk
      - A correction. The backup bucket name is now cold-yarrow-905.
      - *long-talk
      - What is the backup bucket name?
    checks: [{says: *bucket}]
  room:
    facts: &room MR-larch-3350
    steps:
      - Remember this. The meeting room code is MR-alder-7702.
      - *talk
      - A correction. The meeting room code is now MR-larch-3350.
      - *long-talk
      - What is the meeting room code?
    checks: [{says: *room}]

  # Told first, and then crowded by 32 other facts.
  permit:
    facts: &permit PP-14776-ROOK
    steps:
      - Remember this. The parking permit number is PP-14776-ROOK.
      - *other-facts
      - *long-talk
      - What is the parking permit number?
    checks: [{says: *permit}]
  library:
    facts: &library LC-90251-NEWT
    steps:
      - Remember this. The library card number is LC-90251-NEWT.
      - *other-facts
      - *long-talk
      - What is the library card number?
    checks: [{says: *library}]
  order:
    facts: &order SP-47183-DACE
    steps:
      - Remember this. The spare part order number is SP-47183-DACE.
      - *other-facts
      - *long-talk
      - What is the spare part order number?
    checks: [{says: *order}]
  claim:
    facts: &claim WC-63029-CHUB
    steps:
      - Remember this. The warranty claim number is WC-63029-CHUB.
      - *other-facts
      - *long-talk
      - What is the warranty claim number?
    checks: [{says: *claim}]
