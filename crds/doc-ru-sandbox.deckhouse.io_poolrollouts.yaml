# `make generate` writes this file from tools/reference/russian.yaml.
spec:
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PoolRollout сообщает о состоянии одноимённого SandboxWarmPool
          и принимает запросы на управление его выкаткой.
        properties:
          spec:
            description: Только то, что запрашивает человек.
            properties:
              abort:
                description: Прерывает текущую выкатку. Каждое новое значение, например
                  время, действует один раз.
              allowRefusedClaims:
                description: Единственная ревизия, которую можно применить, хотя она
                  отклоняла бы заявки, подобные тем, что обслуживает пул.
              approve:
                description: Единственная ревизия, которой разрешено пройти `after.approval`
                  или `blueGreen.approval`.
              pause:
                description: Останавливает изменения шаблона, замены, новые шаги и
                  отсчёт срока. Блокировка по-прежнему закрывается.
              pauseReason:
                description: Объясняет другим, почему пул приостановлен.
              pauseUntil:
                description: Время, когда пауза закончится сама.
              promote:
                description: Сохранённый запрос, сделанный до появления `replaceNow`,
                  с тем же смыслом. Новые значения не принимаются.
              replaceNow:
                description: Команда `promote --now`. Ревизия, которая ничего не ждёт
                  и сразу удаляет старые песочницы пула.
              requestedBy:
                description: Пользователь, сделавший запрос из `requestedFor`. Политика
                  допуска отклоняет любое имя, кроме его собственного.
              requestedFor:
                description: Этот запрос, например `approve=rev-2`. Автор любого другого
                  запроса записывается как неизвестный.
              restart:
                description: Заменяет все песочницы пула при открытой блокировке,
                  после предварительной проверки и шагов. Каждое новое значение действует
                  один раз.
              retry:
                description: Запускает неудавшуюся выкатку заново. Каждое новое значение
                  действует один раз.
              skipAfter:
                description: Команда `promote`. Ревизия или перезапуск, которые пропускают
                  `after`, окна, заморозки и канареечный этап. Пул остаётся полным.
              undo:
                description: Задаётся командой `undo`. Пул возвращается к уже пройденной
                  ревизии без выдержки, подтверждения и окна.
          status:
            description: По умолчанию статус ещё не заполнен, и kstatus считает объект
              обновляющимся.
            properties:
              applying:
                description: Истинно, пока шаблон пула ещё не стал таким, каким должен
                  быть.
              blockClaimsUntil:
                description: До этого времени новые заявки отклоняются. Срок продлевается,
                  пока это нужно, поэтому без оператора запрет снимается сам.
              canary:
                description: Присутствует с первого этапа canary, пока обновление
                  не завершится успешно или не будет заменено.
                properties:
                  canary:
                    description: Группа новой ревизии.
                    properties:
                      claims:
                        description: Число заявок.
                      failed:
                        description: Число заявок, чья песочница перезапустилась,
                          завершилась с ошибкой или перестала быть Ready.
                  dueAt:
                    description: Когда истекает длительность этапа.
                  members:
                    description: Число песочниц canary, ожидающих заявки. В остальные
                      счётчики статуса они не входят.
                  stable:
                    description: Группа действующего шаблона.
                    properties:
                      claims:
                        description: Число заявок.
                      failed:
                        description: Число заявок, чья песочница перезапустилась,
                          завершилась с ошибкой или перестала быть Ready.
                  stage:
                    description: Номер этапа, начиная с 1.
                  stages:
                    description: Число этапов.
                  weight:
                    description: Доля тёплых заявок на этапе, в процентах.
              checks:
                description: Шаги, которые должна пройти следующая ревизия.
                items:
                  description: Действующий шаг.
                  properties:
                    from:
                      description: 'Источник: required, entry, policy или defaults.'
                    stage:
                      description: Этап выкатки, на котором выполняется шаг.
              claimed:
                description: Подробности о них.
                properties:
                  alertAt:
                    description: Момент, когда первая из них пробудет устаревшей в
                      течение `claimed.alertAfter`.
                  message:
                    description: Почему одна из них пропущена или почему на заявку
                      не удаётся поставить лейбл.
                  notUpdated:
                    description: Число приостановленных песочниц, которые `claimed.updateSuspended`
                      вынужден пропустить.
                  unknown:
                    description: Число песочниц, не совпадающих ни с одной ревизией,
                      которую помнит пул.
              claims:
                description: Число заявок, у которых сейчас есть песочница.
              coldClaims:
                description: Число действующих заявок, которым пришлось ждать запуска
                  песочницы.
              deleteAt:
                description: Время, когда пул будет удалён, если его запись не вернётся
                  в настройки.
              deletionPolicy:
                description: Задано, пока пул управляемый.
              floor:
                description: Число готовых песочниц, ниже которого пул не опускается
                  из-за наших удалений.
              health:
                description: Обслуживаются ли заявки, в любой фазе. Определяется худшей
                  из проблем.
                properties:
                  status:
                    description: 'Состояния от лучшего к худшему: Healthy, Progressing,
                      Unknown, Unhealthy.'
              history:
                description: Последние десять выкаток, начиная с новой.
                items:
                  description: Завершённая выкатка.
                  properties:
                    approvedBy:
                      description: Пользователь, одобривший обновление, или `unknown`.
                        Пусто, если его никто не одобрял.
                    number:
                      description: Номер выкатки пула, начиная с 1. У ревизии, на
                        которой пул был обнаружен, номер 0.
                    outcome:
                      description: Succeeded, Failed, Aborted, Superseded или Recreated.
                    promotedBy:
                      description: Пользователь, выполнивший `promote`, или `unknown`.
                    restart:
                      description: Равно true, если песочницы были заменены песочницами
                        той же ревизии.
                    revision:
                      description: Определяет содержимое шаблона.
                      properties:
                        changes:
                          description: Changes называет ключи ConfigMap и дайджесты,
                            которыми она отличается от последней исправной ревизии.
                        content:
                          description: Идентификатор ControllerRevision с содержимым
                            ревизии.
                        digest:
                          description: Хеш всего шаблона, включая его политики и имя.
                        fingerprint:
                          description: Хеш того, из чего собрана песочница. Песочницы
                            с другим хешем устарели.
                        images:
                          description: Images — образы её контейнеров в написании
                            команды, через пробел.
                        pins:
                          description: Pins указывает, из каких ConfigMap, Secret
                            и образов она загружается.
                          items:
                            description: Pin связывает имя из шаблона команды с тем,
                              что оно означает в одной ревизии.
                            properties:
                              asFound:
                                description: AsFound равно true, если песочницы, созданные
                                  без закрепления, содержат то же самое и потому не
                                  устаревают.
                              keys:
                                description: Keys — ключи, которые читает шаблон.
                                  Список пуст, если он читает все.
                              kind:
                                description: Kind — это ConfigMap, Secret или Image.
                              name:
                                description: Name — имя в том виде, как его пишет
                                  команда.
                              note:
                                description: Note объясняет, почему образ не закреплён
                                  или сохранил прежний дайджест.
                              to:
                                description: To — копия ConfigMap, резервная копия
                                  Secret или дайджест образа.
                        source:
                          description: Определяет шаблон в настройках, до применения
                            overrides пула.
                        sum:
                          description: Сумма спецификации пода и томов, по которой
                            распознаётся выданная песочница.
                        template:
                          description: Имя SandboxTemplate.
                        unpinnedSum:
                          description: UnpinnedSum — сумма песочницы, созданной до
                            того, как образ был закреплён в найденном виде.
                    undoneBy:
                      description: Пользователь, чей `undo` вернул эту ревизию, или
                        `unknown`.
              lastError:
                description: Почему оператор не может прочитать или записать объекты
                  пула, пока он повторяет попытки.
              lastGood:
                description: Ревизия, на которую пул вернулся бы при откате.
                properties:
                  revision:
                    description: Определяет содержимое шаблона.
                    properties:
                      changes:
                        description: Changes называет ключи ConfigMap и дайджесты,
                          которыми она отличается от последней исправной ревизии.
                      content:
                        description: Идентификатор ControllerRevision с содержимым
                          ревизии.
                      digest:
                        description: Хеш всего шаблона, включая его политики и имя.
                      fingerprint:
                        description: Хеш того, из чего собрана песочница. Песочницы
                          с другим хешем устарели.
                      images:
                        description: Images — образы её контейнеров в написании команды,
                          через пробел.
                      pins:
                        description: Pins указывает, из каких ConfigMap, Secret и
                          образов она загружается.
                        items:
                          description: Pin связывает имя из шаблона команды с тем,
                            что оно означает в одной ревизии.
                          properties:
                            asFound:
                              description: AsFound равно true, если песочницы, созданные
                                без закрепления, содержат то же самое и потому не
                                устаревают.
                            keys:
                              description: Keys — ключи, которые читает шаблон. Список
                                пуст, если он читает все.
                            kind:
                              description: Kind — это ConfigMap, Secret или Image.
                            name:
                              description: Name — имя в том виде, как его пишет команда.
                            note:
                              description: Note объясняет, почему образ не закреплён
                                или сохранил прежний дайджест.
                            to:
                              description: To — копия ConfigMap, резервная копия Secret
                                или дайджест образа.
                      source:
                        description: Определяет шаблон в настройках, до применения
                          overrides пула.
                      sum:
                        description: Сумма спецификации пода и томов, по которой распознаётся
                          выданная песочница.
                      template:
                        description: Имя SandboxTemplate.
                      unpinnedSum:
                        description: UnpinnedSum — сумма песочницы, созданной до того,
                          как образ был закреплён в найденном виде.
              locked:
                description: Повторяет состояние блокировки.
              members:
                description: Число песочниц пула по тому, из чего они собраны.
                items:
                  description: Число одинаково собранных песочниц.
                  properties:
                    kind:
                      description: Объединяет хеши agent-sandbox и добавленные им
                        серверы имён.
              message:
                description: Что происходит или, словами agent-sandbox или kubelet,
                  что не так.
              observed:
                description: Входные данные, которым отвечает этот статус.
                properties:
                  configMaps:
                    description: ConfigMaps содержит resourceVersion каждого закреплённого
                      ConfigMap по его имени. Для несуществующего значение пусто.
                  entry:
                    description: Контрольная сумма записи пула в настройках вместе
                      с её шаблоном.
                  policy:
                    description: Меняется вместе с UID и поколением PoolPolicy пула.
                  poolUID:
                    description: UID объекта SandboxWarmPool.
                  source:
                    description: Идентификатор содержимого исходного шаблона защищённого
                      пула.
                  template:
                    description: Меняется вместе с UID, поколением и аннотацией ревизии
                      действующего шаблона.
              operatorNamespace:
                description: Пространство имён этого оператора.
              outdatedClaims:
                description: Число заявок пула, чья песочница работает на старой или
                  неизвестной ревизии.
              pending:
                description: Ревизия, которая ждёт своей очереди.
                properties:
                  changes:
                    description: Changes называет ключи ConfigMap и дайджесты, которыми
                      она отличается от последней исправной ревизии.
                  content:
                    description: Идентификатор ControllerRevision, в котором хранится
                      её шаблон.
                  id:
                    description: Идентификатор содержимого для `approve` и `promote`,
                      если у двух ревизий одно имя.
                  needsApproval:
                    description: Истинно, пока ревизию задерживают только `approve`
                      или выдержка.
                  pins:
                    description: Pins указывает, из каких ConfigMap, Secret и образов
                      она будет загружаться.
                    items:
                      description: Pin связывает имя из шаблона команды с тем, что
                        оно означает в одной ревизии.
                      properties:
                        asFound:
                          description: AsFound равно true, если песочницы, созданные
                            без закрепления, содержат то же самое и потому не устаревают.
                        keys:
                          description: Keys — ключи, которые читает шаблон. Список
                            пуст, если он читает все.
                        kind:
                          description: Kind — это ConfigMap, Secret или Image.
                        name:
                          description: Name — имя в том виде, как его пишет команда.
                        note:
                          description: Note объясняет, почему образ не закреплён или
                            сохранил прежний дайджест.
                        to:
                          description: To — копия ConfigMap, резервная копия Secret
                            или дайджест образа.
                  until:
                    description: Когда закончится выдержка или заморозка либо откроется
                      окно.
              phase:
                description: 'Фаза: Steady, Waiting, Preflight, Canary, Rolling, Verifying,
                  Paused или Failed.'
              preflightPod:
                description: Имя пода, не прошедшего предварительную проверку, пока
                  он сохраняется ради своего журнала.
              preview:
                description: Пул с полным набором целевой ревизии до переключения
                  blue-green.
                properties:
                  name:
                    description: Имя SandboxWarmPool.
                  revision:
                    description: Ревизия, которую получает заявка на этот пул.
              previous:
                description: Пул со старым набором после переключения, на время keepPrevious.
                properties:
                  name:
                    description: Имя SandboxWarmPool.
                  revision:
                    description: Ревизия, которую получает заявка на этот пул.
              promotion:
                description: Последний образ предыдущей стадии, записанный в Git или
                  Argo CD.
                properties:
                  arrived:
                    description: Равно true, когда образ появился в шаблоне пула.
                  commit:
                    description: Коммит ветки, в которой есть образ.
                  image:
                    description: Образ, который прошёл предыдущую стадию.
                  pullRequest:
                    description: Адрес pull request.
              readyReplicas:
                description: Число готовых песочниц пула, включая отложенные.
              reason:
                description: Причина фазы Failed одним словом, а также фазы Waiting,
                  если о ней стоит знать человеку.
              recentClaims:
                description: Последние 20 заявок на действующей ревизии за последние
                  полчаса.
                properties:
                  claims:
                    description: Число заявок.
                  failed:
                    description: Число заявок, чья песочница перезапустилась, завершилась
                      с ошибкой или перестала быть Ready.
              refusedClaims:
                description: Число заявок на пул, которые отклоняет agent-sandbox.
              refusesClaims:
                description: Ревизия, остановленная потому, что она отклоняла бы заявки,
                  подобные тем, что пул обслуживает сейчас.
                properties:
                  id:
                    description: Идентификатор содержимого на случай, если у двух
                      ревизий одно имя.
              replicas:
                description: Размер, который запрашивает пул.
              requests:
                description: Что стало с запросами из spec.
                properties:
                  approved:
                    description: Идентификатор содержимого, на которое действует `approve`.
                  spent:
                    description: Запросы, ревизия которых уже развёрнута, например
                      `skipAfter=ID`.
                  undo:
                    description: Значение `undo`, пока настройки не изменились снова.
                  waitingRestart:
                    description: Имя для `skipAfter` у перезапуска, который ждёт окна
                      или конца заморозки.
              revision:
                description: Последняя ревизия, на которой блокировка была снята.
              rollout:
                description: Текущая выкатка или та, что завершилась ошибкой.
                properties:
                  failed:
                    description: Истинно после ошибки или прерывания.
                  held:
                    description: Истинно, пока для продолжения нужно окно.
                  needsApproval:
                    description: Истинно, пока переключение blue-green невозможно
                      без `approve`.
                  notBooting:
                    description: LiveTemplate, пока не запускаются новые участники
                      наблюдаемого пула; Rollback, пока не запускается последняя исправная
                      ревизия.
                  progressAt:
                    description: Начало отсчёта срока выкатки. Отсутствует, пока отсчёт
                      остановлен.
                  restart:
                    description: Истинно, если участники заменяются на ту же ревизию.
                  startsAt:
                    description: Время начала, если ожидается окно или конец заморозки.
                  target:
                    description: Ревизия, которая выкатывается.
                    properties:
                      changes:
                        description: Changes называет ключи ConfigMap и дайджесты,
                          которыми она отличается от последней исправной ревизии.
                      content:
                        description: Идентификатор ControllerRevision с содержимым
                          ревизии.
                      digest:
                        description: Хеш всего шаблона, включая его политики и имя.
                      fingerprint:
                        description: Хеш того, из чего собрана песочница. Песочницы
                          с другим хешем устарели.
                      images:
                        description: Images — образы её контейнеров в написании команды,
                          через пробел.
                      pins:
                        description: Pins указывает, из каких ConfigMap, Secret и
                          образов она загружается.
                        items:
                          description: Pin связывает имя из шаблона команды с тем,
                            что оно означает в одной ревизии.
                          properties:
                            asFound:
                              description: AsFound равно true, если песочницы, созданные
                                без закрепления, содержат то же самое и потому не
                                устаревают.
                            keys:
                              description: Keys — ключи, которые читает шаблон. Список
                                пуст, если он читает все.
                            kind:
                              description: Kind — это ConfigMap, Secret или Image.
                            name:
                              description: Name — имя в том виде, как его пишет команда.
                            note:
                              description: Note объясняет, почему образ не закреплён
                                или сохранил прежний дайджест.
                            to:
                              description: To — копия ConfigMap, резервная копия Secret
                                или дайджест образа.
                      source:
                        description: Определяет шаблон в настройках, до применения
                          overrides пула.
                      sum:
                        description: Сумма спецификации пода и томов, по которой распознаётся
                          выданная песочница.
                      template:
                        description: Имя SandboxTemplate.
                      unpinnedSum:
                        description: UnpinnedSum — сумма песочницы, созданной до того,
                          как образ был закреплён в найденном виде.
              rollouts:
                description: Число начатых выкаток.
              servingRevision:
                description: Ревизия, которую сейчас получает любая заявка. Пусто,
                  пока ревизии песочниц различаются или неизвестны.
              setAsideReplicas:
                description: Число песочниц, которые обслуживают заявки, не занимая
                  места в пуле.
              shard:
                description: Шард оператора, записавшего этот статус. У основного
                  оператора имени нет.
              staleReplicas:
                description: Число остальных песочниц пула.
              steps:
                description: Шаги последней выкатки, по порядку.
                items:
                  description: Один шаг выкатки.
                  properties:
                    checksum:
                      description: Контрольная сумма определения шага. Изменённый
                        шаг выполняется заново.
                    result:
                      description: Pending, Running, Successful, Failed, Error, Aborted
                        или Inconclusive.
                    stage:
                      description: Этап выкатки, на котором выполняется шаг.
              targetRevision:
                description: Ревизия, на которой должен быть пул.
              totals:
                description: Число завершённых выкаток по исходам.
              updatedReplicas:
                description: Число песочниц пула, собранных из целевой ревизии.
