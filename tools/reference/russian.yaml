# The Russian for each description in openapi/ and crds/. `make generate` names those that are missing or left over.
"A JSONPath that finds one value.":
  "JSONPath, который находит одно значение."
"A JSONPath. If it finds several values, each must compare.":
  "JSONPath. Если он находит несколько значений, условию должно отвечать каждое."
"A Job in the pool's namespace that must complete.":
  "Job в пространстве имён пула, который должен успешно завершиться."
"A Job's spec.":
  "Поле spec для Job."
"A Kubernetes label selector. An empty one matches everything.":
  "Селектор меток Kubernetes. Пустой выбирает всё."
"A SandboxTemplate's spec as it is. A whole SandboxTemplate is taken too.":
  "Поле spec для SandboxTemplate, без изменений. Можно указать и SandboxTemplate целиком."
"A Secret with a bearer `token`, a `ca.crt`, or both.":
  "Secret с bearer-токеном `token`, сертификатом `ca.crt` или с обоими."
"A command in the preflight sandbox that must exit with 0.":
  "Команда в пробной песочнице, которая должна завершиться с кодом 0."
"A key of `templates`. With it the pool is managed, and without it watched.":
  "Ключ из `templates`. С ним пул управляемый, без него наблюдаемый."
"A name that no other step of the stage has.":
  "Имя, которого нет у других шагов этапа."
"A query that must meet a condition.":
  "Запрос, результат которого должен отвечать условию."
"A second path to compare with, in place of `value`.":
  "Второй путь для сравнения, вместо `value`."
"Abort fails the rollout in flight. Each new value, such as the time, asks once.":
  "Прерывает текущую выкатку. Каждое новое значение, например время, действует один раз."
"Accepts any certificate, as Deckhouse's Prometheus needs. The Secret's `ca.crt` is then not used.":
  "Принимать любой сертификат, как требуется для Prometheus в Deckhouse. `ca.crt` из Secret тогда не используется."
"After the preflight, pulls the images that have changed onto the nodes that the template can run on.":
  "После пробного запуска скачивает изменившиеся образы на узлы, где может работать шаблон."
"AlertAt is when the first of them has been outdated for `claimed.alertAfter`.":
  "Момент, когда первая из них пробудет устаревшей в течение `claimed.alertAfter`."
"AllowRefusedClaims names the one revision that may go live although it would refuse claims like those that the pool is serving.":
  "Единственная ревизия, которую можно применить, хотя она отклоняла бы заявки, подобные тем, что обслуживает пул."
"Also waits for `kubectl sandbox-rollout approve`.":
  "Ждать также `kubectl sandbox-rollout approve`."
"An Argo Rollouts analysis that must succeed.":
  "Анализ Argo Rollouts, который должен завершиться успешно."
"An existing Secret of the pool's namespace to annotate, in place of our own `<pool>-lock`.":
  "Существующий Secret в пространстве имён пула, который получает аннотации вместо нашего `<pool>-lock`."
"An object of the pool's namespace. It cannot be a Secret.":
  "Объект в пространстве имён пула. Не может быть Secret."
"Annotations for the AnalysisRun.":
  "Аннотации для AnalysisRun."
"Annotations.":
  "Аннотации."
"Another object to read, in place of `of`.":
  "Другой объект для чтения, вместо `of`."
"Approve names the one revision that may pass `after.approval`.":
  "Единственная ревизия, которой разрешено пройти `after.approval`."
"ApprovedBy is the user who approved it, or `unknown`. It is empty where nobody did.":
  "Пользователь, одобривший обновление, или `unknown`. Пусто, если его никто не одобрял."
"As above.":
  "Как выше."
"BlockClaimsUntil shuts the claim gate. It is renewed while needed, so the gate opens by itself without us.":
  "До этого времени новые заявки отклоняются. Срок продлевается, пока это нужно, поэтому без оператора запрет снимается сам."
"Changes the image of the first container, and of every other that runs the same repository.":
  "Меняет образ первого контейнера и всех остальных с тем же репозиторием."
"Checksum covers the step's definition: a step that is edited runs again.":
  "Контрольная сумма определения шага. Изменённый шаг выполняется заново."
"Claimed says more about those.":
  "Подробности о них."
"Comparisons that must all hold.":
  "Сравнения, которые должны выполняться все."
"Content is the ID of the ControllerRevision that holds it.":
  "Идентификатор ControllerRevision с содержимым ревизии."
"Content is the ID of the ControllerRevision that holds its template.":
  "Идентификатор ControllerRevision, в котором хранится её шаблон."
"DeleteAt is when the pool will be deleted, unless its entry returns to the settings.":
  "Время, когда пул будет удалён, если его запись не вернётся в настройки."
"Digest covers the whole template, its policies and its name included.":
  "Хеш всего шаблона, включая его политики и имя."
"Fingerprint covers what a member is built from. Members of another fingerprint are stale.":
  "Хеш того, из чего собрана песочница. Песочницы с другим хешем устарели."
"Floor is the number of Ready members that no deletion of ours goes below.":
  "Число готовых песочниц, ниже которого пул не опускается из-за наших удалений."
"Gets the throwaway sandbox by a real SandboxClaim, with these fields.":
  "Получает пробную песочницу через настоящий SandboxClaim с этими полями."
"Gives the suspended ones the current Pod spec, so that they resume on it. That voids their memory snapshots.":
  "Записывает в приостановленные песочницы текущую спецификацию пода, чтобы они возобновились на ней. Их снимки памяти становятся недействительными."
"Gives their SandboxClaims the label `sandbox.deckhouse.io/outdated`.":
  "Ставит на их SandboxClaim лейбл `sandbox.deckhouse.io/outdated`."
"Health is the worst of a pool's issues.":
  "Худшая из проблем пула."
"HealthStatus is ordered Healthy < Progressing < Unknown < Unhealthy.":
  "Состояния от лучшего к худшему: Healthy, Progressing, Unknown, Unhealthy."
"History holds the last ten rollouts, newest first.":
  "Последние десять выкаток, начиная с новой."
"How far below `replicas` our deletions may take the Ready members. A percentage rounds down. It and `maxSurge` cannot both be 0.":
  "На сколько ниже `replicas` наши удаления могут опустить число готовых песочниц. Проценты округляются вниз. Не может быть 0 одновременно с `maxSurge`."
"How long a new sandbox must stay Ready before it counts.":
  "Сколько новая песочница должна оставаться в Ready, чтобы её учли."
"How long a rollout may go without progress before it is Failed.":
  "Сколько выкатка может не продвигаться, прежде чем перейдёт в Failed."
"How long the step may take.":
  "Сколько может длиться шаг."
"How long to wait once they have passed it.":
  "Сколько ждать после того, как они прошли ревизию."
"How many measurements in a row must meet it.":
  "Сколько измерений подряд должны отвечать условию."
"How many replacements and preflights may be in flight over all pools.":
  "Сколько замен и пробных запусков может идти одновременно во всех пулах."
"How many stale members may be set aside while their replacements boot. A percentage rounds up.":
  "Сколько устаревших песочниц можно отложить, пока запускаются их замены. Проценты округляются вверх."
"ID names the content, for `approve` and `promote` where two share a name.":
  "Идентификатор содержимого для `approve` и `promote`, если у двух ревизий одно имя."
"Idle members are renewed, with the lock open, in the last quarter of this age.":
  "Свободные песочницы заменяются в последней четверти этого срока, без блокировки."
"Images lists those of its containers, with a space between them.":
  "Образы её контейнеров через пробел."
"It also goes on after this long.":
  "Оно продолжается и по истечении этого времени."
"It is a ClusterAnalysisTemplate.":
  "Это ClusterAnalysisTemplate."
"Its API version.":
  "Его версия API."
"Its kind.":
  "Его kind."
"Its name.":
  "Его имя."
"Its value.":
  "Её значение."
"Kind joins upstream's hashes and the name servers that it injected.":
  "Хеши agent-sandbox и признак подставленных им DNS-серверов."
"Labels for the AnalysisRun, such as the one that an Argo Rollouts with `--instance-id` looks for.":
  "Лейблы для AnalysisRun, например тот, который ищет Argo Rollouts с `--instance-id`."
"Labels that must all be present, with these values.":
  "Метки, которые должны присутствовать все, с этими значениями."
"Labels to add to both, for a Prometheus that selects by them.":
  "Метки, которые добавляются к обоим объектам, если Prometheus выбирает по ним."
"Labels.":
  "Лейблы."
"Locked mirrors the lock.":
  "Повторяет состояние блокировки."
"Managed or guarded. Makes the pool take a revision only after others have passed it.":
  "Для управляемых и защищённых пулов. Пул получает ревизию только после того, как её прошли другие."
"Managed. A strategic merge patch over the template's spec, for this pool. `null` or `{$patch: delete}` removes a key.":
  "Для управляемого пула. Strategic merge patch поверх spec шаблона. `null` или `{$patch: delete}` удаляет ключ."
"Managed. How long the pool outlives its entry before it is deleted. Disabling the module with `enabled: false` does not wait.":
  "Для управляемых. Через какое время после удаления записи удаляется пул. При выключении модуля через `enabled: false` задержки нет."
"Managed. Leave it out where an HPA or KEDA scales the pool, and the live value stays.":
  "Для управляемого пула. Не указывайте, если пул масштабирует HPA или KEDA: тогда текущее значение сохраняется."
"Managed. Takes over an existing pool and template, unless Argo CD or Flux tracks them.":
  "Для управляемого пула. Взять под управление существующие пул и шаблон, если их не отслеживает Argo CD или Flux."
"Managed. The SandboxTemplate's name. Pools of one namespace that differ in `overrides` or `after` need one each.":
  "Для управляемого пула. Имя SandboxTemplate. Пулам одного пространства имён с разными `overrides` или `after` нужны разные имена."
"Managed. The pool's own field, at least 30. agent-sandbox replaces a member that is unready for longer.":
  "Для управляемого пула. Поле самого пула, не меньше 30. agent-sandbox заменяет песочницу, которая не готова дольше."
"Managed. `Delete` or `Keep`. What becomes of the pool and its template when the entry leaves, or the module is disabled.":
  "Для управляемого пула. `Delete` или `Keep`. Что происходит с пулом и шаблоном, когда запись удалена или модуль отключён."
"MemberKind counts members that were built alike.":
  "Число одинаково собранных песочниц."
"Members counts the members by what they were built from.":
  "Число песочниц пула по тому, из чего они собраны."
"Message says what is happening or, in upstream's or the kubelet's words, what is wrong.":
  "Что происходит или, словами agent-sandbox или kubelet, что не так."
"Message says why one of them is skipped, or why a claim cannot be labelled.":
  "Почему одна из них пропущена или почему на заявку не удаётся поставить лейбл."
"Narrows `selector` to the namespaces with these labels.":
  "Ограничивает `selector` пространствами имён с этими метками."
"NeedsApproval is true while only `approve` or the soak holds it back.":
  "Истинно, пока ревизию задерживают только `approve` или выдержка."
"NotUpdated counts the suspended ones that `claimed.updateSuspended` has to skip.":
  "Число приостановленных песочниц, которые `claimed.updateSuspended` вынужден пропустить."
"Number counts the pool's rollouts from 1. The revision that a running pool was found on has 0.":
  "Номер выкатки пула, начиная с 1. У ревизии, на которой пул был обнаружен, номер 0."
"On Deckhouse, whether to run two replicas of the operator or one.":
  "Запускать ли в Deckhouse две реплики оператора или одну."
"Once it has completed, it never runs again for this pool.":
  "После успешного завершения больше не запускается для этого пула."
"One check, with exactly one of `fields`, `exec`, `job`, `prometheus` and `analysisTemplate`.":
  "Одна проверка, ровно с одним из `fields`, `exec`, `job`, `prometheus` и `analysisTemplate`."
"One of `==`, `!=`, `<`, `<=`, `>` and `>=`.":
  "Один из `==`, `!=`, `<`, `<=`, `>` и `>=`."
"Outcome is Succeeded, Failed, Aborted, Superseded or Recreated.":
  "Succeeded, Failed, Aborted, Superseded или Recreated."
"Outcome is a rollout that has ended.":
  "Завершённая выкатка."
"OutdatedClaims counts the pool's claims whose sandbox runs an older revision, or one that is unknown.":
  "Число заявок пула, чья песочница работает на старой или неизвестной ревизии."
"Pause stops template changes, replacements, new steps and the deadline. The lock still closes.":
  "Останавливает изменения шаблона, замены, новые шаги и отсчёт срока. Блокировка по-прежнему закрывается."
"PauseReason tells others why the pool is paused.":
  "Объясняет другим, почему пул приостановлен."
"PauseUntil is when the pause ends by itself.":
  "Время, когда пауза закончится сама."
"Pending is a revision that waits for its turn.":
  "Ревизия, которая ждёт своей очереди."
"Phase is Steady, Waiting, Preflight, Rolling, Verifying, Paused or Failed.":
  "Steady, Waiting, Preflight, Rolling, Verifying, Paused или Failed."
"PoolRollout reports on the SandboxWarmPool of the same name, and takes requests to steer its rollout.":
  "PoolRollout сообщает о состоянии одноимённого SandboxWarmPool и принимает запросы на управление его выкаткой."
"PoolRolloutSpec holds only what a person asks for.":
  "Только то, что запрашивает человек."
"PreflightLog is the end of the log of the container that failed the latest rollout's preflight.":
  "Конец журнала контейнера, не прошедшего предварительную проверку последнего обновления."
"PromQL that returns an instant vector or a scalar.":
  "Запрос PromQL, который возвращает мгновенный вектор или скаляр."
"Promote names the one revision that skips `after` and the floor.":
  "Единственная ревизия, которая пропускает `after` и минимум готовых песочниц."
"PromotedBy is the user who promoted it, or `unknown`.":
  "Пользователь, выполнивший `promote`, или `unknown`."
"Proves a revision on a throwaway sandbox first.":
  "Сначала проверяет ревизию на пробной песочнице."
"Raises `SandboxClaimsOutdated` once one has been outdated for this long.":
  "Поднимает алерт `SandboxClaimsOutdated`, если песочница остаётся устаревшей столько времени."
"ReadyReplicas counts the Ready members, those set aside included.":
  "Число готовых песочниц пула, включая отложенные."
"Reason says in one word why the phase is Failed or, where a person should know, Waiting.":
  "Причина фазы Failed одним словом, а также фазы Waiting, если о ней стоит знать человеку."
"RefusedClaims counts the claims on the pool that agent-sandbox refuses.":
  "Число заявок на пул, которые отклоняет agent-sandbox."
"Replicas is the size that the pool asks for.":
  "Размер, который запрашивает пул."
"RequestedBy is the user who made the request in `requestedFor`. An admission policy refuses any name but the user's own.":
  "Пользователь, сделавший запрос из `requestedFor`. Политика допуска отклоняет любое имя, кроме его собственного."
"RequestedFor is that request, such as `approve=rev-2`. Any other request is recorded as made by an unknown user.":
  "Этот запрос, например `approve=rev-2`. Автор любого другого запроса записывается как неизвестный."
"Requirements that must all hold.":
  "Требования, которые должны выполняться все."
"Restart is true for one that replaced the members with the same revision.":
  "Равно true, если песочницы были заменены песочницами той же ревизии."
"Restart replaces every member with the lock open, after the pool's preflight and steps. Each new value asks once.":
  "Заменяет все песочницы пула при открытой блокировке, после предварительной проверки и шагов. Каждое новое значение действует один раз."
"Restarts the pool, preflight first, when the data of a Secret or ConfigMap that its template reads changes.":
  "Перезапускает пул, начиная с пробного запуска, когда меняются данные Secret или ConfigMap, которые читает его шаблон."
"Result is Pending, Running, Successful, Failed, Error, Aborted or Inconclusive.":
  "Pending, Running, Successful, Failed, Error, Aborted или Inconclusive."
"Retry starts a failed rollout again. Each new value asks once.":
  "Запускает неудавшуюся выкатку заново. Каждое новое значение действует один раз."
"Revision identifies a template's content.":
  "Определяет содержимое шаблона."
"Revision is the last one that the lock opened at.":
  "Последняя ревизия, на которой блокировка была снята."
"SetAsideReplicas counts the members that serve claims without filling a slot.":
  "Число песочниц, которые обслуживают заявки, не занимая места в пуле."
"SkipAfter names the one revision that skips `after`, and keeps the floor.":
  "Единственная ревизия, которая пропускает `after`, сохраняя минимум готовых песочниц."
"Source identifies the template in the settings, before a pool's overrides.":
  "Определяет шаблон в настройках, до применения overrides пула."
"Stage is the point of a rollout at which a step runs.":
  "Этап выкатки, на котором выполняется шаг."
"StaleReplicas counts the other members.":
  "Число остальных песочниц пула."
"Status defaults to an unobserved one, which kstatus takes for in progress.":
  "По умолчанию статус ещё не заполнен, и kstatus считает объект обновляющимся."
"StepStatus is one step of a rollout.":
  "Один шаг выкатки."
"Steps are those of the latest rollout, in order.":
  "Шаги последней выкатки, по порядку."
"Steps to run after the last member is replaced, before the lock opens.":
  "Шаги после замены последней песочницы, до снятия блокировки."
"Steps to run before a managed template changes, and before the first member is replaced.":
  "Шаги до изменения управляемого шаблона и до замены первой песочницы."
"Steps to run once the throwaway sandbox is Ready.":
  "Шаги, которые выполняются, когда пробная песочница готова."
"Sum covers the Pod spec and the volumes, by which a claimed sandbox is recognised.":
  "Сумма спецификации пода и томов, по которой распознаётся выданная песочница."
"TargetRevision is the one that the pool is due to be on.":
  "Ревизия, на которой должен быть пул."
"Template is the name of the SandboxTemplate.":
  "Имя SandboxTemplate."
"That Secret's namespace.":
  "Пространство имён этого Secret."
"The API server refuses new claims on the pool while a rollout has stale members left.":
  "API-сервер отклоняет новые заявки к пулу, пока в выкатке остаются устаревшие песочницы."
"The AnalysisTemplate, in the pool's namespace.":
  "AnalysisTemplate в пространстве имён пула."
"The PrometheusRule and the PodMonitor, which are rendered where their CRDs exist.":
  "PrometheusRule и PodMonitor, которые создаются, если есть их CRD."
"The SandboxWarmPool's name.":
  "Имя SandboxWarmPool."
"The claim's variables.":
  "Переменные заявки."
"The container that gets it.":
  "Контейнер, который её получит."
"The container to change, in place of the first.":
  "Контейнер, который нужно изменить, вместо первого."
"The container to run it in.":
  "Контейнер, в котором выполняется команда."
"The digest, as `sha256:…`.":
  "Дайджест в виде `sha256:…`."
"The image's name, without a tag or digest.":
  "Имя образа без тега и дайджеста."
"The label.":
  "Метка."
"The lock.":
  "Блокировка."
"The pace of a roll.":
  "Темп выкатки."
"The pool's namespace, which must exist. Beside `selector`, it narrows the search.":
  "Пространство имён пула, которое должно существовать. Вместе с `selector` сужает поиск."
"The pools to look after. An entry that names a pool wins over a selector, and an earlier selector over a later one.":
  "Пулы, за которыми следит модуль. Запись с именем пула важнее селектора, а более ранний селектор важнее более позднего."
"The program and its arguments. No shell is added.":
  "Программа и её аргументы. Оболочка не добавляется."
"The revision's name. It is set as `TEMPLATE_REVISION` in the first container, and in any that declares it. Any other change of content is a new revision too.":
  "Имя ревизии. Записывается в `TEMPLATE_REVISION` первого контейнера и всех, где эта переменная объявлена. Любое другое изменение содержимого тоже даёт новую ревизию."
"The roll goes on once so many of those nodes have them. A percentage rounds up.":
  "Обновление продолжается, когда образы есть на стольких узлах. Проценты округляются вверх."
"The server's URL.":
  "URL сервера."
"The tag, in quotes. It drops a digest that the spec has.":
  "Тег, в кавычках. Дайджест, указанный в spec, при этом удаляется."
"The time between measurements.":
  "Время между измерениями."
"The value of a missing field.":
  "Значение отсутствующего поля."
"The value to compare with.":
  "Значение для сравнения."
"The values, for `In` and `NotIn`.":
  "Значения для `In` и `NotIn`."
"Those pools, as `namespace/name`, or `name` in this namespace. For a managed pool they must have the same `template`.":
  "Эти пулы, в виде `namespace/name` или `name` в том же пространстве имён. У управляемого пула они должны иметь тот же `template`."
"Undo is set by the plugin's `undo`. If the pool has passed that revision before, it skips soak and approval.":
  "Задаётся командой `undo` плагина. Если пул уже проходил эту ревизию, выдержка и одобрение пропускаются."
"UndoneBy is the user whose `undo` went back to it, or `unknown`.":
  "Пользователь, чей `undo` вернул эту ревизию, или `unknown`."
"Unknown counts those that match no revision which the pool remembers.":
  "Число песочниц, не совпадающих ни с одной ревизией, которую помнит пул."
"Until is when the soak ends.":
  "Когда заканчивается выдержка."
"UpdatedReplicas counts the members built from the target.":
  "Число песочниц пула, собранных из целевой ревизии."
"Values for its arguments, by name.":
  "Значения аргументов, по именам."
"Watched or guarded. The pool stays locked until its team applies this revision.":
  "Для наблюдаемых и защищённых пулов. Пул заблокирован, пока его команда не применит эту ревизию."
"Watches every pool with these labels, in place of `name`.":
  "Наблюдать за всеми пулами с этими метками, вместо `name`."
"What every sample must meet.":
  "Условие, которому должно отвечать каждое значение."
"What managed pools are built from, by name.":
  "Из чего собираются управляемые пулы, по именам."
"What the claim adds to its Pod.":
  "Что заявка добавляет к своему поду."
"What to do about claimed sandboxes that run an older revision.":
  "Что делать с выданными песочницами, которые работают на старой ревизии."
"Whether approving, promoting and resuming each need an RBAC verb of that name on `poolrollouts`, besides `patch`.":
  "Требовать ли для `approve`, `promote` и `resume` одноимённый глагол RBAC на `poolrollouts`, помимо `patch`."
"Whether to run it. With `true` it also runs for a first install, and for a pool with `replicas` of 0.":
  "Выполнять ли её. При `true` она выполняется и при первой установке, и для пула с `replicas`, равным 0."
"`All` or `Any` of them.":
  "`All` (все) или `Any` (любой из них)."
"`Always`, `IfNotPresent` or `Never`.":
  "`Always`, `IfNotPresent` или `Never`."
"`In`, `NotIn`, `Exists` or `DoesNotExist`.":
  "`In`, `NotIn`, `Exists` или `DoesNotExist`."
"`Roll`, or `Observe` to lock and report but replace no member.":
  "`Roll` или `Observe`, чтобы блокировать и сообщать, но не заменять песочницы."
"`Rollback` or `Halt`. A watched pool always halts.":
  "`Rollback` или `Halt`. Наблюдаемый пул всегда останавливается."
"`Sandbox` or `Pool`.":
  "`Sandbox` или `Pool`."
