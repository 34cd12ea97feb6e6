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
              approve:
                description: Единственная ревизия, которой разрешено пройти `after.approval`.
              pause:
                description: Останавливает изменения шаблона, замены, новые шаги и
                  отсчёт срока. Блокировка по-прежнему закрывается.
              promote:
                description: Единственная ревизия, которая пропускает `after` и минимум
                  готовых песочниц.
              restart:
                description: Заменяет все песочницы пула без блокировки. Каждое новое
                  значение действует один раз.
              retry:
                description: Запускает неудавшуюся выкатку заново. Каждое новое значение
                  действует один раз.
          status:
            description: По умолчанию статус ещё не заполнен, и kstatus считает объект
              обновляющимся.
            properties:
              blockClaimsUntil:
                description: До этого времени новые заявки отклоняются. Срок продлевается,
                  пока это нужно, поэтому без оператора запрет снимается сам.
              deleteAt:
                description: Время, когда пул будет удалён, если его запись не вернётся
                  в настройки.
              floor:
                description: Число готовых песочниц, ниже которого пул не опускается
                  из-за наших удалений.
              health:
                description: Худшая из проблем пула.
                properties:
                  status:
                    description: 'Состояния от лучшего к худшему: Healthy, Progressing,
                      Unknown, Unhealthy.'
              history:
                description: Последние десять выкаток, начиная с новой.
                items:
                  description: Завершённая выкатка.
                  properties:
                    number:
                      description: Номер выкатки пула, начиная с 1. У ревизии, на
                        которой пул был обнаружен, номер 0.
                    outcome:
                      description: Succeeded, Failed, Aborted или Superseded.
                    revision:
                      description: Определяет содержимое шаблона.
                      properties:
                        content:
                          description: Идентификатор ControllerRevision с содержимым
                            ревизии.
                        digest:
                          description: Хеш всего шаблона, включая его политики и имя.
                        fingerprint:
                          description: Хеш того, из чего собрана песочница. Песочницы
                            с другим хешем устарели.
                        source:
                          description: Определяет шаблон в настройках, до применения
                            overrides пула.
                        template:
                          description: Имя SandboxTemplate.
              locked:
                description: Повторяет состояние блокировки.
              members:
                description: Число песочниц пула по тому, из чего они собраны.
                items:
                  description: Число одинаково собранных песочниц.
                  properties:
                    kind:
                      description: Хеши agent-sandbox и признак подставленных им DNS-серверов.
              message:
                description: Что происходит или, словами agent-sandbox или kubelet,
                  что не так.
              outdatedClaims:
                description: Число выданных песочниц этого шаблона, которые работают
                  на более старой ревизии.
              pending:
                description: Ревизия, которая ждёт своей очереди.
                properties:
                  id:
                    description: Идентификатор содержимого для `approve` и `promote`,
                      если у двух ревизий одно имя.
                  needsApproval:
                    description: Истинно, пока ревизию задерживают только `approve`
                      или выдержка.
                  until:
                    description: Когда заканчивается выдержка.
              phase:
                description: Steady, Waiting, Preflight, Rolling, Verifying, Paused
                  или Failed.
              readyReplicas:
                description: Число готовых песочниц пула, включая отложенные.
              reason:
                description: Причина фазы Failed одним словом, а также фазы Waiting,
                  если о ней стоит знать человеку.
              replicas:
                description: Размер, который запрашивает пул.
              revision:
                description: Последняя ревизия, на которой блокировка была снята.
              setAsideReplicas:
                description: Число песочниц, которые обслуживают заявки, не занимая
                  места в пуле.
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
              updatedReplicas:
                description: Число песочниц пула, собранных из целевой ревизии.
