# The Russian for each description in openapi/ and crds/. `make generate` names those that are missing or left over.
"A Helm parameter's name.":
  "Имя параметра Helm."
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
"A Secret in the module's namespace, with `username` and `password`, or `identity` and `known_hosts`.":
  "Secret в пространстве имён модуля с ключами `username` и `password` или `identity` и `known_hosts`."
"A Secret in the module's namespace, with a bearer `token`, a `ca.crt`, or both.":
  "Secret в пространстве имён модуля с ключами `token`, `ca.crt` или обоими."
"A Secret in the module's namespace, with the `url` and, for CloudEvents, a `signingKey`.":
  "Secret в пространстве имён модуля с ключом `url` и, для CloudEvents, `signingKey`."
"A Secret with a bearer `token`, a `ca.crt`, or both.":
  "Secret с bearer-токеном `token`, сертификатом `ca.crt` или с обоими."
"A YAML file's path from the repository's root.":
  "Путь к файлу YAML от корня репозитория."
"A command in the preflight sandbox that must exit with 0.":
  "Команда в пробной песочнице, которая должна завершиться с кодом 0."
"A key of `templates`. With it the pool is managed. Without it the pool is watched, or guarded if it has the annotation `sandbox.deckhouse.io/source-template`.":
  "Ключ из `templates`. С ним пул управляемый. Без него пул наблюдаемый, или защищённый, если у него есть аннотация `sandbox.deckhouse.io/source-template`."
"A key that the file has, such as `agent.image.tag` or `containers[0].image`.":
  "Ключ, который уже есть в файле, например `agent.image.tag` или `containers[0].image`."
"A name that no other step of the stage has.":
  "Имя, которого нет у других шагов этапа."
"A pull secret in the module's namespace.":
  "Secret для доступа к реестру в пространстве имён модуля."
"A query that must meet a condition.":
  "Запрос, результат которого должен отвечать условию."
"A rollout starts only inside one of these.":
  "Обновление начинается только в одном из этих окон."
"A second path to compare with, in place of `value`.":
  "Второй путь для сравнения, вместо `value`."
"A time in which no rollout starts. A date alone is midnight UTC at the start of that day.":
  "Период, в который обновления не начинаются. Дата без времени означает полночь UTC в начале этого дня."
"A zone such as `Europe/Berlin`.":
  "Часовой пояс, например `Europe/Berlin`."
"Abort fails the rollout in flight. Each new value, such as the time, asks once.":
  "Прерывает текущую выкатку. Каждое новое значение, например время, действует один раз."
"Accepts any certificate, as Deckhouse's Prometheus needs. The Secret's `ca.crt` is then not used.":
  "Принимать любой сертификат, как требуется для Prometheus в Deckhouse. `ca.crt` из Secret тогда не используется."
"Accepts any certificate.":
  "Принимать любой сертификат."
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
"Any of `Started`, `AwaitingApproval`, `Succeeded`, `Failed` and `RolledBack`.":
  "Любые из `Started`, `AwaitingApproval`, `Succeeded`, `Failed` и `RolledBack`."
"Applying is true while the pool's template has yet to become what it is due to be.":
  "Истинно, пока шаблон пула ещё не стал таким, каким должен быть."
"Approve names the one revision that may pass `after.approval` or `blueGreen.approval`.":
  "Единственная ревизия, которой разрешено пройти `after.approval` или `blueGreen.approval`."
"Approved is the ID of the content that `approve` holds for.":
  "Идентификатор содержимого, на которое действует `approve`."
"ApprovedBy is the user who approved it, or `unknown`. It is empty where nobody did.":
  "Пользователь, одобривший обновление, или `unknown`. Пусто, если его никто не одобрял."
"Arrived is true once the pool's template has had the image.":
  "Равно true, когда образ появился в шаблоне пула."
"As above.":
  "Как выше."
"AsFound is true where sandboxes that were built without the pin have the same, so it makes none of them stale.":
  "AsFound равно true, если песочницы, созданные без закрепления, содержат то же самое и потому не устаревают."
"BlockClaimsUntil shuts the claim gate. It is renewed while needed, so the gate opens by itself without us.":
  "До этого времени новые заявки отклоняются. Срок продлевается, пока это нужно, поэтому без оператора запрет снимается сам."
"Canary is the arm of the new revision.":
  "Группа новой ревизии."
"Canary is there from the first stage of a canary until the rollout has succeeded or is replaced.":
  "Присутствует с первого этапа canary, пока обновление не завершится успешно или не будет заменено."
"Changes names the ConfigMaps' keys and the digests in which it differs from the last good revision.":
  "Changes называет ключи ConfigMap и дайджесты, которыми она отличается от последней исправной ревизии."
"Changes the image of the first container, and of every other that runs the same repository.":
  "Меняет образ первого контейнера и всех остальных с тем же репозиторием."
"Check is a step that is in force.":
  "Действующий шаг."
"Checks are the steps that the next revision has to pass.":
  "Шаги, которые должна пройти следующая ревизия."
"Checksum covers the step's definition: a step that is edited runs again.":
  "Контрольная сумма определения шага. Изменённый шаг выполняется заново."
"Claimed says more about those.":
  "Подробности о них."
"Claims counts them.":
  "Число заявок."
"Claims counts those that have a sandbox now.":
  "Число заявок, у которых сейчас есть песочница."
"ColdClaims counts the claims that have a sandbox now, and had to wait for its boot.":
  "Число действующих заявок, которым пришлось ждать запуска песочницы."
"Commit is that of the branch which has the image.":
  "Коммит ветки, в которой есть образ."
"Comparisons that must all hold.":
  "Сравнения, которые должны выполняться все."
"ConfigMaps has the resourceVersion of each that is pinned, by its name. It is empty for one that does not exist.":
  "ConfigMaps содержит resourceVersion каждого закреплённого ConfigMap по его имени. Для несуществующего значение пусто."
"Content is the ID of the ControllerRevision that holds it.":
  "Идентификатор ControllerRevision с содержимым ревизии."
"Content is the ID of the ControllerRevision that holds its template.":
  "Идентификатор ControllerRevision, в котором хранится её шаблон."
"Creates or updates objects in the pool's namespace, which the pool then owns.":
  "Создаёт или обновляет объекты в пространстве имён пула. Их владельцем становится пул."
"DeleteAt is when the pool will be deleted, unless its entry returns to the settings.":
  "Время, когда пул будет удалён, если его запись не вернётся в настройки."
"DeletionPolicy is set while the pool is managed.":
  "Задано, пока пул управляемый."
"Digest covers the whole template, its policies and its name included.":
  "Хеш всего шаблона, включая его политики и имя."
"DueAt is when the stage's duration is over.":
  "Когда истекает длительность этапа."
"Entry is the checksum of the pool's entry in the settings, with its template.":
  "Контрольная сумма записи пула в настройках вместе с её шаблоном."
"Failed counts those whose sandbox restarted, exited with an error or stopped being Ready.":
  "Число заявок, чья песочница перезапустилась, завершилась с ошибкой или перестала быть Ready."
"Failed is true once it has failed or was aborted.":
  "Истинно после ошибки или прерывания."
"Fingerprint covers what a member is built from. Members of another fingerprint are stale.":
  "Хеш того, из чего собрана песочница. Песочницы с другим хешем устарели."
"Floor is the number of Ready members that no deletion of ours goes below.":
  "Число готовых песочниц, ниже которого пул не опускается из-за наших удалений."
"Follows the digest of this one tag, in place of `semver`.":
  "Отслеживает дайджест одного этого тега, вместо `semver`."
"Follows the highest tag in this range.":
  "Отслеживает наибольший тег в этом диапазоне."
"From is required, entry, policy or defaults.":
  "Источник: required, entry, policy или defaults."
"Gets the throwaway sandbox by a real SandboxClaim, with these fields.":
  "Получает пробную песочницу через настоящий SandboxClaim с этими полями."
"Gives each tag the digest that the preflight has booted.":
  "Добавляет к каждому тегу дайджест образа, который загрузился при пробном запуске."
"Gives sandboxes an immutable copy of each ConfigMap, and keeps a standby copy of each Secret.":
  "Даёт песочницам неизменяемую копию каждого ConfigMap и хранит резервную копию каждого Secret."
"Gives the suspended ones the current Pod spec, so that they resume on it. That voids their memory snapshots.":
  "Записывает в приостановленные песочницы текущую спецификацию пода, чтобы они возобновились на ней. Их снимки памяти становятся недействительными."
"Gives their SandboxClaims the label `sandbox.deckhouse.io/outdated`.":
  "Ставит на их SandboxClaim лейбл `sandbox.deckhouse.io/outdated`."
"Health says whether claims are served, in any phase. It is the worst of the issues.":
  "Обслуживаются ли заявки, в любой фазе. Определяется худшей из проблем."
"HealthStatus is ordered Healthy < Progressing < Unknown < Unhealthy.":
  "Состояния от лучшего к худшему: Healthy, Progressing, Unknown, Unhealthy."
"Held is true while it needs a window to go on.":
  "Истинно, пока для продолжения нужно окно."
"History holds the last ten rollouts, newest first.":
  "Последние десять выкаток, начиная с новой."
"How far below `replicas` our deletions may take the Ready members. A percentage rounds down. It and `maxSurge` cannot both be 0.":
  "На сколько ниже `replicas` наши удаления могут опустить число готовых песочниц. Проценты округляются вниз. Не может быть 0 одновременно с `maxSurge`."
"How long a new sandbox must stay Ready before it counts.":
  "Сколько новая песочница должна оставаться в Ready, чтобы её учли."
"How long a rollout may go without progress before it is Failed.":
  "Сколько выкатка может не продвигаться, прежде чем перейдёт в Failed."
"How long the old set stays claimable in a side pool. Without it, the old members go at the switch.":
  "Сколько старый набор остаётся доступным для заявок в соседнем пуле. Без этого параметра старые члены удаляются при переключении."
"How long the pool's lock and record outlive its entry. A managed pool is deleted then too. Disabling the module with `enabled: false` does not wait.":
  "Через какое время после удаления записи удаляются блокировка и сохранённое состояние пула, а управляемый пул — и сам. При выключении модуля через `enabled: false` задержки нет."
"How long the stage lasts at least.":
  "Наименьшая длительность этапа."
"How long the step may take.":
  "Сколько может длиться шаг."
"How long to wait once they have passed it.":
  "Сколько ждать после того, как они прошли ревизию."
"How many claims must get the new revision in this stage.":
  "Сколько заявок должно получить новую ревизию на этом этапе."
"How many measurements in a row must meet it.":
  "Сколько измерений подряд должны отвечать условию."
"How many replacements and preflights may be in flight over all pools.":
  "Сколько замен и пробных запусков может идти одновременно во всех пулах."
"How many stale members may be set aside while their replacements boot. A percentage rounds up.":
  "Сколько устаревших песочниц можно отложить, пока запускаются их замены. Проценты округляются вверх."
"How often the registry is asked.":
  "Как часто опрашивается реестр."
"How the members are replaced.":
  "Как заменяются члены пула."
"ID names the content, for `approve` and `promote` where two share a name.":
  "Идентификатор содержимого для `approve` и `promote`, если у двух ревизий одно имя."
"ID names the content, where two share a name.":
  "Идентификатор содержимого на случай, если у двух ревизий одно имя."
"Idle members are renewed, with the lock open, in the last quarter of this age.":
  "Свободные песочницы заменяются в последней четверти этого срока, без блокировки."
"Image is the one that the previous stage has passed.":
  "Образ, который прошёл предыдущую стадию."
"Images lists those of its containers as the team spells them, with a space between them.":
  "Images — образы её контейнеров в написании команды, через пробел."
"It also goes on after this long.":
  "Оно продолжается и по истечении этого времени."
"It is a ClusterAnalysisTemplate.":
  "Это ClusterAnalysisTemplate."
"Its API version.":
  "Его версия API."
"Its address, over HTTPS, HTTP, SSH or the Git protocol.":
  "Его адрес: HTTPS, HTTP, SSH или протокол Git."
"Its kind.":
  "Его kind."
"Its name.":
  "Его имя."
"Its value.":
  "Её значение."
"Keys are those that the template reads. There are none where it reads all.":
  "Keys — ключи, которые читает шаблон. Список пуст, если он читает все."
"Keys of an entry, for each pool that does not set them. They are those of a PoolPolicy but `after` and `revision`, and `deletionPolicy`.":
  "Ключи записи для всех пулов, где они не заданы. Допустимы `deletionPolicy` и ключи PoolPolicy, кроме `after` и `revision`."
"Kind is ConfigMap, Secret or Image.":
  "Kind — это ConfigMap, Secret или Image."
"Kind joins agent-sandbox's hashes and the name servers that it injected.":
  "Объединяет хеши agent-sandbox и добавленные им серверы имён."
"Labels for the AnalysisRun, such as the one that an Argo Rollouts with `--instance-id` looks for.":
  "Лейблы для AnalysisRun, например тот, который ищет Argo Rollouts с `--instance-id`."
"Labels that must all be present, with these values.":
  "Метки, которые должны присутствовать все, с этими значениями."
"Labels to add to both, for a Prometheus that selects by them.":
  "Метки, которые добавляются к обоим объектам, если Prometheus выбирает по ним."
"Labels.":
  "Лейблы."
"LastError is why the operator cannot read or write the pool's objects, while it tries again.":
  "Почему оператор не может прочитать или записать объекты пула, пока он повторяет попытки."
"LastGood is the revision that the pool would go back to.":
  "Ревизия, на которую пул вернулся бы при откате."
"Locked mirrors the lock.":
  "Повторяет состояние блокировки."
"Managed or guarded. Stages in which a share of the claims gets the new revision, before the live template changes.":
  "Для управляемых и защищённых пулов. Этапы, на которых часть заявок получает новую ревизию до изменения действующего шаблона."
"Managed, guarded, or with `git` or `argoCD`. Makes the pool take a revision only after others have passed it.":
  "Для управляемых и защищённых пулов, а также пулов с `git` или `argoCD`. Пул получает ревизию только после того, как её прошли другие."
"Managed. A strategic merge patch over the template's spec, for this pool. `null` or `{$patch: delete}` removes a key.":
  "Для управляемого пула. Strategic merge patch поверх spec шаблона. `null` или `{$patch: delete}` удаляет ключ."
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
"Members counts the canary members that wait for a claim. The status's other counts leave them out.":
  "Число песочниц canary, ожидающих заявки. В остальные счётчики статуса они не входят."
"Members counts the members by what they were built from.":
  "Число песочниц пула по тому, из чего они собраны."
"Message says what is happening or, in agent-sandbox's or the kubelet's words, what is wrong.":
  "Что происходит или, словами agent-sandbox или kubelet, что не так."
"Message says why one of them is skipped, or why a claim cannot be labelled.":
  "Почему одна из них пропущена или почему на заявку не удаётся поставить лейбл."
"Name is as the team spells it.":
  "Name — имя в том виде, как его пишет команда."
"Name is that of the SandboxWarmPool.":
  "Имя SandboxWarmPool."
"Names the cluster in notifications, and in the output of `images`.":
  "Название кластера в уведомлениях и в выводе `images`."
"Narrows `selector` to the namespaces with these labels.":
  "Ограничивает `selector` пространствами имён с этими метками."
"NeedsApproval is true while a blue-green switch cannot be made without `approve`.":
  "Истинно, пока переключение blue-green невозможно без `approve`."
"NeedsApproval is true while only `approve` or the soak holds it back.":
  "Истинно, пока ревизию задерживают только `approve` или выдержка."
"NotBooting is LiveTemplate while a watched pool's refills do not boot, and Rollback while the last good revision does not.":
  "LiveTemplate, пока не запускаются новые участники наблюдаемого пула; Rollback, пока не запускается последняя исправная ревизия."
"NotUpdated counts the suspended ones that `claimed.updateSuspended` has to skip.":
  "Число приостановленных песочниц, которые `claimed.updateSuspended` вынужден пропустить."
"Note says why an image is not pinned, or has kept an earlier digest.":
  "Note объясняет, почему образ не закреплён или сохранил прежний дайджест."
"Number counts the pool's rollouts from 1. The revision that a running pool was found on has 0.":
  "Номер выкатки пула, начиная с 1. У ревизии, на которой пул был обнаружен, номер 0."
"Observed identifies the inputs that this status answers.":
  "Входные данные, которым отвечает этот статус."
"On Deckhouse, whether to run two replicas of the operator or one.":
  "Запускать ли в Deckhouse две реплики оператора или одну."
"Once it has completed, it never runs again for this pool.":
  "После успешного завершения больше не запускается для этого пула."
"One of `==`, `!=`, `<`, `<=`, `>` and `>=`.":
  "Один из `==`, `!=`, `<`, `<=`, `>` и `>=`."
"One step, with exactly one of `fields`, `exec`, `job`, `prometheus` and `analysisTemplate`.":
  "Один шаг, ровно с одним из ключей `fields`, `exec`, `job`, `prometheus` и `analysisTemplate`."
"One step, with exactly one of `fields`, `exec`, `job`, `prometheus`, `analysisTemplate` and `apply`.":
  "Один шаг, ровно с одним из ключей `fields`, `exec`, `job`, `prometheus`, `analysisTemplate` и `apply`."
"Only these pools, as `namespace/name`. Either part may hold `*`.":
  "Только эти пулы, в виде `namespace/name`. Обе части могут содержать `*`."
"Opens a pull request, in place of pushing to the branch.":
  "Открывает pull request вместо записи в ветку."
"OperatorNamespace is where that operator runs.":
  "Пространство имён этого оператора."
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
"Pending is a revision that waits to become the target.":
  "Ревизия, которая ждёт своей очереди."
"Phase is Steady, Waiting, Preflight, Canary, Rolling, Verifying, Paused or Failed.":
  "Фаза: Steady, Waiting, Preflight, Canary, Rolling, Verifying, Paused или Failed."
"Pin ties a name in the team's template to what it stands for in one revision.":
  "Pin связывает имя из шаблона команды с тем, что оно означает в одной ревизии."
"Pins say which ConfigMaps, Secrets and images it boots from.":
  "Pins указывает, из каких ConfigMap, Secret и образов она загружается."
"Pins say which ConfigMaps, Secrets and images it would boot from.":
  "Pins указывает, из каких ConfigMap, Secret и образов она будет загружаться."
"Policy changes with the UID and generation of the pool's PoolPolicy.":
  "Меняется вместе с UID и поколением PoolPolicy пула."
"PoolPolicy holds a team's own rules for the SandboxWarmPool of the same name.":
  "Собственные правила команды для SandboxWarmPool с тем же именем."
"PoolRollout reports on the SandboxWarmPool of the same name, and takes requests to steer its rollout.":
  "PoolRollout сообщает о состоянии одноимённого SandboxWarmPool и принимает запросы на управление его выкаткой."
"PoolRolloutSpec holds only what a person asks for.":
  "Только то, что запрашивает человек."
"PoolUID is that of the SandboxWarmPool.":
  "UID объекта SandboxWarmPool."
"PreflightPod names the Pod of a failed preflight, for as long as that is kept for its log.":
  "Имя пода, не прошедшего предварительную проверку, пока он сохраняется ради своего журнала."
"Preview holds blue-green's full set of the target, before the switch.":
  "Пул с полным набором целевой ревизии до переключения blue-green."
"Previous holds the old set after the switch, for keepPrevious.":
  "Пул со старым набором после переключения, на время keepPrevious."
"ProgressAt is where its progress deadline counts from. It is absent while that is stopped.":
  "Начало отсчёта срока выкатки. Отсутствует, пока отсчёт остановлен."
"PromQL that returns an instant vector or a scalar.":
  "Запрос PromQL, который возвращает мгновенный вектор или скаляр."
"Promote is a stored request from before `replaceNow`, and means the same. It takes no new value.":
  "Сохранённый запрос, сделанный до появления `replaceNow`, с тем же смыслом. Новые значения не принимаются."
"PromotedBy is the user who promoted it, or `unknown`.":
  "Пользователь, выполнивший `promote`, или `unknown`."
"Promotion is the last image of the previous stage that was written to Git or Argo CD.":
  "Последний образ предыдущей стадии, записанный в Git или Argo CD."
"Proves a revision on a throwaway sandbox first.":
  "Сначала проверяет ревизию на пробной песочнице."
"PullRequest is the URL of the pull request.":
  "Адрес pull request."
"Raises `SandboxClaimsOutdated` once one has been outdated for this long.":
  "Поднимает алерт `SandboxClaimsOutdated`, если песочница остаётся устаревшей столько времени."
"ReadyReplicas counts the Ready members, those set aside included.":
  "Число готовых песочниц пула, включая отложенные."
"Reason says in one word why the phase is Failed or, where a person should know, Waiting.":
  "Причина фазы Failed одним словом, а также фазы Waiting, если о ней стоит знать человеку."
"RecentClaims counts the last 20 claims on the live revision, as far as they are of the last half hour.":
  "Последние 20 заявок на действующей ревизии за последние полчаса."
"RefusedClaims counts the claims on the pool that agent-sandbox refuses.":
  "Число заявок на пул, которые отклоняет agent-sandbox."
"RefusesClaims is a revision that is stopped, because it would refuse claims like those that the pool is serving.":
  "Ревизия, остановленная потому, что она отклоняла бы заявки, подобные тем, что пул обслуживает сейчас."
"ReplaceNow is `promote --now`. It names the one revision that waits for nothing, and deletes the old members at once.":
  "Команда `promote --now`. Ревизия, которая ничего не ждёт и сразу удаляет старые песочницы пула."
"Replicas is the size that the pool asks for.":
  "Размер, который запрашивает пул."
"RequestedBy is the user who made the request in `requestedFor`. An admission policy refuses any name but the user's own.":
  "Пользователь, сделавший запрос из `requestedFor`. Политика допуска отклоняет любое имя, кроме его собственного."
"RequestedFor is that request, such as `approve=rev-2`. Any other request is recorded as made by an unknown user.":
  "Этот запрос, например `approve=rev-2`. Автор любого другого запроса записывается как неизвестный."
"Requests says what has become of those in the spec.":
  "Что стало с запросами из spec."
"Requirements that must all hold.":
  "Требования, которые должны выполняться все."
"Restart is true for one that replaced the members with the same revision.":
  "Равно true, если песочницы были заменены песочницами той же ревизии."
"Restart is true for one that replaces the members with the same revision.":
  "Истинно, если участники заменяются на ту же ревизию."
"Restart replaces every member with the lock open, after the pool's preflight and steps. Each new value asks once.":
  "Заменяет все песочницы пула при открытой блокировке, после предварительной проверки и шагов. Каждое новое значение действует один раз."
"Restarts the pool when a key that its template reads changes in a Secret, or in a ConfigMap that is not pinned.":
  "Перезапускает пул, когда меняется ключ, который его шаблон читает из Secret или из незакреплённого ConfigMap."
"Result is Pending, Running, Successful, Failed, Error, Aborted or Inconclusive.":
  "Pending, Running, Successful, Failed, Error, Aborted или Inconclusive."
"Retry starts a failed rollout again. Each new value asks once.":
  "Запускает неудавшуюся выкатку заново. Каждое новое значение действует один раз."
"Revision identifies a template's content.":
  "Определяет содержимое шаблона."
"Revision is the last one that the lock opened at.":
  "Последняя ревизия, на которой блокировка была снята."
"Revision is what a claim on it gets.":
  "Ревизия, которую получает заявка на этот пул."
"Rollout is the one in flight, or Failed.":
  "Текущая выкатка или та, что завершилась ошибкой."
"Rollouts counts those that have begun.":
  "Число начатых выкаток."
"Services, ConfigMaps, PodDisruptionBudgets, NetworkPolicies, PodMonitors or ServiceMonitors.":
  "Объекты Service, ConfigMap, PodDisruptionBudget, NetworkPolicy, PodMonitor или ServiceMonitor."
"ServingRevision is the one that every claim gets now. It is empty while the members are mixed or unknown.":
  "Ревизия, которую сейчас получает любая заявка. Пусто, пока ревизии песочниц различаются или неизвестны."
"SetAsideReplicas counts the members that serve claims without filling a slot.":
  "Число песочниц, которые обслуживают заявки, не занимая места в пуле."
"Shard is that of the operator which wrote this status. The default one has no name.":
  "Шард оператора, записавшего этот статус. У основного оператора имени нет."
"SkipAfter is `promote`. It names the one revision or restart that skips `after`, windows, freezes and the canary. The pool stays full.":
  "Команда `promote`. Ревизия или перезапуск, которые пропускают `after`, окна, заморозки и канареечный этап. Пул остаётся полным."
"Source identifies the content of a guarded pool's source template.":
  "Идентификатор содержимого исходного шаблона защищённого пула."
"Source identifies the template in the settings, before a pool's overrides.":
  "Определяет шаблон в настройках, до применения overrides пула."
"Spent lists those whose revision has rolled out, such as `skipAfter=ID`.":
  "Запросы, ревизия которых уже развёрнута, например `skipAfter=ID`."
"Stable is the arm of the live template.":
  "Группа действующего шаблона."
"Stage counts from 1.":
  "Номер этапа, начиная с 1."
"Stage is the point of a rollout at which a step runs.":
  "Этап выкатки, на котором выполняется шаг."
"Stages is how many there are.":
  "Число этапов."
"StaleReplicas counts the other members.":
  "Число остальных песочниц пула."
"StartsAt is when one that waits for a window or the end of a freeze starts.":
  "Время начала, если ожидается окно или конец заморозки."
"Status defaults to an unobserved one, which kstatus takes for in progress.":
  "По умолчанию статус ещё не заполнен, и kstatus считает объект обновляющимся."
"StepStatus is one step of a rollout.":
  "Один шаг выкатки."
"Steps are those of the latest rollout, in order.":
  "Шаги последней выкатки, по порядку."
"Steps for every pool. They run first, and nothing drops them.":
  "Шаги для каждого пула. Выполняются первыми и не могут быть отключены."
"Steps that give the verdict at the stage's end, in place of the built-in comparison.":
  "Шаги, которые выносят решение в конце этапа вместо встроенного сравнения."
"Steps to run after the last member is replaced, before the lock opens.":
  "Шаги после замены последней песочницы, до снятия блокировки."
"Steps to run before the template of a managed or guarded pool changes, and before the first member is replaced.":
  "Шаги, которые выполняются до изменения шаблона управляемого или защищённого пула и до замены первой песочницы."
"Steps to run once the throwaway sandbox is Ready.":
  "Шаги, которые выполняются, когда пробная песочница готова."
"Sum covers the Pod spec and the volumes, by which a claimed sandbox is recognised.":
  "Сумма спецификации пода и томов, по которой распознаётся выданная песочница."
"Takes the tag and the digest from the registry. Each new image is a revision, named after its tag. Setting `digest` suspends this.":
  "Берёт тег и дайджест из реестра. Каждый новый образ становится ревизией, названной по тегу. Параметр `digest` приостанавливает отслеживание."
"Target is the revision that it brings.":
  "Ревизия, которая выкатывается."
"TargetRevision is the one that the pool is due to be on.":
  "Ревизия, на которой должен быть пул."
"Template changes with the live template's UID, generation and revision annotation.":
  "Меняется вместе с UID, поколением и аннотацией ревизии действующего шаблона."
"Template is the name of the SandboxTemplate.":
  "Имя SandboxTemplate."
"That Secret's namespace.":
  "Пространство имён этого Secret."
"The API server refuses new claims on the pool while a rollout has stale members left.":
  "API-сервер отклоняет новые заявки к пулу, пока в выкатке остаются устаревшие песочницы."
"The AnalysisTemplate, in the pool's namespace.":
  "AnalysisTemplate в пространстве имён пула."
"The Application's namespace.":
  "Пространство имён Application."
"The PrometheusRule and the PodMonitor, which are rendered where their CRDs exist.":
  "PrometheusRule и PodMonitor, которые создаются, если есть их CRD."
"The SandboxWarmPool's name.":
  "Имя SandboxWarmPool."
"The `name` of an item of a kustomization's `images`, in place of `key`.":
  "Поле `name` элемента списка `images` в kustomization, вместо `key`."
"The address of its API.":
  "Адрес его API."
"The author of our commits, for a host that wants one it knows.":
  "Автор наших коммитов, если сервер требует известного ему автора."
"The author's address.":
  "Адрес автора."
"The author's name.":
  "Имя автора."
"The branch that is applied to the cluster.":
  "Ветка, которая применяется к кластеру."
"The claim's variables.":
  "Переменные заявки."
"The container that gets it.":
  "Контейнер, который её получит."
"The container to change, in place of the first.":
  "Контейнер, который нужно изменить, вместо первого."
"The container to run it in.":
  "Контейнер, в котором выполняется команда."
"The days on which it opens, such as `Mon` or `monday`.":
  "Дни, в которые окно открывается, например `Mon` или `monday`."
"The digest, as `sha256:…`.":
  "Дайджест в виде `sha256:…`."
"The full set waits for `approve`.":
  "Полный набор ждёт `approve`."
"The image's name in the manifests, in place of `helmParameter`.":
  "Имя образа в манифестах, вместо `helmParameter`."
"The image's name, without a tag or digest.":
  "Имя образа без тега и дайджеста."
"The label.":
  "Метка."
"The lock.":
  "Блокировка."
"The name of the revision that this release brings. The policy is Ready, or Stalled, only for that one.":
  "Имя ревизии этого релиза. Условия Ready и Stalled относятся только к ней."
"The namespaces whose policies may.":
  "Пространства имён, политикам которых это разрешено."
"The options of `BlueGreen`.":
  "Параметры `BlueGreen`."
"The pool's namespace, which must exist. Beside `selector`, it narrows the search.":
  "Пространство имён пула, которое должно существовать. Вместе с `selector` сужает поиск."
"The pool's pace and checks. The platform's entry for the pool wins over a key here, and steps add up.":
  "Темп замены и проверки пула. Запись в настройках платформы имеет приоритет, а шаги суммируются."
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
"The servers that a PoolPolicy may query.":
  "Серверы, к которым PoolPolicy может отправлять запросы."
"The share of the warm claims, from 1% to 100%.":
  "Доля тёплых заявок, от 1% до 100%."
"The steps.":
  "Список шагов."
"The tag, in quotes. It drops a digest that the spec has.":
  "Тег, в кавычках. Дайджест, указанный в spec, при этом удаляется."
"The time between measurements.":
  "Время между измерениями."
"The value of a missing field.":
  "Значение отсутствующего поля."
"The value to compare with.":
  "Значение для сравнения."
"The values to change.":
  "Значения, которые нужно изменить."
"The values, for `In` and `NotIn`.":
  "Значения для `In` и `NotIn`."
"Those after it.":
  "Шаги после замены."
"Those before the roll.":
  "Шаги перед заменой."
"Those on the throwaway sandbox.":
  "Шаги на временной песочнице."
"Those pools, as `namespace/name`, or `name` in this namespace. For a managed pool they must have the same `template`.":
  "Эти пулы, в виде `namespace/name` или `name` в том же пространстве имён. У управляемого пула они должны иметь тот же `template`."
"Times in which no rollout of any pool starts.":
  "Периоды, в которые не начинается обновление ни одного пула."
"Times in which no rollout of this pool starts.":
  "Периоды, в которые не начинается обновление этого пула."
"To is the copy of a ConfigMap, the standby copy of a Secret, or the digest of an image.":
  "To — копия ConfigMap, резервная копия Secret или дайджест образа."
"Totals counts those that have ended, by outcome.":
  "Число завершённых выкаток по исходам."
"Undo is set by the plugin's `undo`. The pool goes back to a revision that it has passed, with no soak, approval or window.":
  "Задаётся командой `undo`. Пул возвращается к уже пройденной ревизии без выдержки, подтверждения и окна."
"Undo is the value of `undo`, until the settings have moved on from it.":
  "Значение `undo`, пока настройки не изменились снова."
"UndoneBy is the user whose `undo` went back to it, or `unknown`.":
  "Пользователь, чей `undo` вернул эту ревизию, или `unknown`."
"Unknown counts those that match no revision which the pool remembers.":
  "Число песочниц, не совпадающих ни с одной ревизией, которую помнит пул."
"UnpinnedSum is that of a sandbox which was built before an image was pinned as it was found.":
  "UnpinnedSum — сумма песочницы, созданной до того, как образ был закреплён в найденном виде."
"Until is when the soak or the freeze ends, or the window opens.":
  "Когда закончится выдержка или заморозка либо откроется окно."
"UpdatedReplicas counts the members built from the target.":
  "Число песочниц пула, собранных из целевой ревизии."
"Values for its arguments, by name.":
  "Значения аргументов, по именам."
"WaitingRestart names, for `skipAfter`, a restart that waits for a window or the end of a freeze.":
  "Имя для `skipAfter` у перезапуска, который ждёт окна или конца заморозки."
"Watched or guarded, with `after`. The Argo CD Application to sync after a promotion. Its health becomes part of the pool's.":
  "Для наблюдаемых и защищённых пулов с `after`. Application в Argo CD, который синхронизируется после продвижения. Его состояние входит в состояние пула."
"Watched or guarded, with `after`. Writes the image that the previous stage has passed to a repository.":
  "Для наблюдаемых и защищённых пулов с `after`. Записывает в репозиторий образ, который прошёл предыдущую стадию."
"Watched or guarded. The pool stays locked until its team applies this revision.":
  "Для наблюдаемых и защищённых пулов. Пул заблокирован, пока его команда не применит эту ревизию."
"Watches every pool with these labels, in place of `name`.":
  "Наблюдать за всеми пулами с этими метками, вместо `name`."
"Weight is the stage's share of the warm claims, in percent.":
  "Доля тёплых заявок на этапе, в процентах."
"What a revision of a managed or guarded pool covers besides its template's text.":
  "Что, кроме текста шаблона, входит в ревизию управляемого или защищённого пула."
"What a team may do by itself.":
  "Что команда может делать самостоятельно."
"What every sample must meet.":
  "Условие, которому должно отвечать каждое значение."
"What managed pools are built from, by name.":
  "Из чего собираются управляемые пулы, по именам."
"What the claim adds to its Pod.":
  "Что заявка добавляет к своему поду."
"What the pool's PoolRollout says, as far as that is about this revision.":
  "Состояние из PoolRollout пула в той мере, в какой оно относится к этой ревизии."
"What to do about claimed sandboxes that run an older revision.":
  "Что делать с выданными песочницами, которые работают на старой ревизии."
"What to set it to: `Tag`, `ImageAndTag`, `Digest` or `ImageAndDigest`.":
  "Что записать: `Tag`, `ImageAndTag`, `Digest` или `ImageAndDigest`."
"When it begins, such as `2027-12-24T00:00:00Z`.":
  "Начало периода, например `2027-12-24T00:00:00Z`."
"When it closes. An earlier time is on the next day.":
  "Время закрытия окна. Более раннее время относится к следующему дню."
"When it ends.":
  "Конец периода."
"When it opens, such as `\"22:00\"`.":
  "Время открытия окна, например `\"22:00\"`."
"Where a guard or a PoolPolicy needs no entry.":
  "Пространства имён, где для защиты пула или PoolPolicy не нужна запись в настройках."
"Where to send news of rollouts.":
  "Куда отправлять сообщения об обновлениях."
"Whether approving, promoting and resuming each need an RBAC verb of that name on `poolrollouts`, besides `patch`.":
  "Требовать ли для `approve`, `promote` и `resume` одноимённый глагол RBAC на `poolrollouts`, помимо `patch`."
"Whether to run it. With `true` it also runs for a first install, and for a pool with `replicas` of 0.":
  "Выполнять ли её. При `true` она выполняется и при первой установке, и для пула с `replicas`, равным 0."
"Why, for the pools' messages.":
  "Причина, для сообщений пулов."
"With Helm or Deckhouse, more operators to run. Each serves the namespaces whose label `sandbox.deckhouse.io/shard` has its name.":
  "Дополнительные операторы при установке через Helm или Deckhouse. Каждый обслуживает пространства имён, у которых в лейбле `sandbox.deckhouse.io/shard` указано его имя."
"With too few claims after this long, the rollout fails as Inconclusive.":
  "Если за это время заявок слишком мало, обновление завершается с причиной Inconclusive."
"Without `git`, what to set in the Application itself.":
  "Что задать в самом Application, если нет `git`."
"`All` or `Any` of them.":
  "`All` (все) или `Any` (любой из них)."
"`Always`, `IfNotPresent` or `Never`.":
  "`Always`, `IfNotPresent` или `Never`."
"`GitHub`, `GitLab` or `Gitea`.":
  "`GitHub`, `GitLab` или `Gitea`."
"`In`, `NotIn`, `Exists` or `DoesNotExist`.":
  "`In`, `NotIn`, `Exists` или `DoesNotExist`."
"`Roll`, or `Observe` to lock and report but replace no member.":
  "`Roll` или `Observe`, чтобы блокировать и сообщать, но не заменять песочницы."
"`Rollback` or `Halt`. A watched pool always halts.":
  "`Rollback` или `Halt`. Наблюдаемый пул всегда останавливается."
"`Rolling`, or `BlueGreen` to boot a full set beside the pool and switch to it in one step.":
  "`Rolling` или `BlueGreen`: запустить рядом с пулом полный набор и переключиться на него за один шаг."
"`Sandbox` or `Pool`.":
  "`Sandbox` или `Pool`."
"`Slack` or `CloudEvents`.":
  "`Slack` или `CloudEvents`."
